"""The entry point of the training process. It reads a run directory and writes weights, without a database."""

import os
import signal
import sys
from functools import partial
from pathlib import Path

import torch
from PIL import Image

from annotations.atomic import create_atomically
from annotations.exceptions import GussetError
from annotations.geometry.regions import deserialize_regions
from annotations.hyperparameters import FeatureHyperparameters
from annotations.parent_watchdog import on_parent_exit
from annotations.schemes import Scheme
from ml_worker.device import get_device, is_out_of_memory
from ml_worker.features.encoding import find_encoder
from ml_worker.features.image_sources import FileImageSource
from ml_worker.models.registry import get_model_spec, import_model_module
from ml_worker.training.gpu_lock import acquire_device
from ml_worker.training.messages import OUTPUT_DIRECTORY, ExampleRecord, ProgressEvent, TrainingRequest
from ml_worker.training.offline_augmentation import add_augmented_examples
from ml_worker.types import Example, TrainingConfig

NICENESS = 10  # Requests and pre-fills take priority over training.


def run_request(run_directory: Path) -> None:
    request = TrainingRequest.read_from(run_directory)
    spec = get_model_spec(request.family)
    hyperparameters = spec.hyperparameters_class.from_settings(request.settings)
    initial_weights_path = Path(request.initial_weights_path) if request.initial_weights_path else None
    torch.manual_seed(hyperparameters.seed)
    torch.backends.cudnn.benchmark = spec.has_fixed_tensor_shapes
    with acquire_device(_report_progress), create_atomically(run_directory / OUTPUT_DIRECTORY) as output_directory:
        examples = [_load_example(record, run_directory) for record in request.examples]
        if isinstance(hyperparameters, FeatureHyperparameters):
            examples = add_augmented_examples(
                examples,
                hyperparameters.augmentations_per_image,
                find_encoder(initial_weights_path),
                run_directory,
                lambda fraction, message, **metrics: _send_event(ProgressEvent(0, message)),
            )
        config = TrainingConfig(
            examples=examples,
            scheme=Scheme.from_json(request.scheme),
            hyperparameters=hyperparameters,
            initial_weights_path=initial_weights_path,
            output_directory=output_directory,
            report_progress=_report_progress,
            checkpoint_directory=run_directory,
            max_steps=request.max_steps,
        )
        import_model_module(spec).train_model(config)


def _load_example(record: ExampleRecord, run_directory: Path) -> Example:
    image_path = run_directory / record.sha256
    width, height = record.size
    source = FileImageSource((width, height), partial(Image.open, image_path), image_path)
    return Example(source, deserialize_regions(record.regions), record.tag, record.sha256)


def _report_progress(fraction: float, message: str, **metrics: float) -> None:
    _send_event(ProgressEvent(fraction, message, metrics, should_log=metrics.keys() != {"loss"}))


def _send_event(event: ProgressEvent) -> None:
    print(f"\n{event.to_line()}", flush=True)  # A library may have left its last line unterminated.


def _exit_with_error(message: str) -> None:
    _send_event(ProgressEvent(0, message, is_error=True))
    sys.exit(1)


def main() -> None:
    on_parent_exit(lambda: os.killpg(os.getpid(), signal.SIGKILL))
    os.nice(NICENESS)
    try:
        run_request(Path(sys.argv[-1]))
    except (GussetError, OSError) as error:
        _exit_with_error(str(error))
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        _exit_with_error(f"Out of memory on {get_device()} outside a training step. Reduce side or the model's size.")
