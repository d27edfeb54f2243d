"""Trains a family in a subprocess of the interpreter that it requires."""

from collections.abc import Callable
from pathlib import Path

from ml_worker.models.environments import build_launch_command
from ml_worker.models.registry import get_model_spec
from ml_worker.training.messages import OUTPUT_DIRECTORY, ProgressEvent, TrainingRequest
from ml_worker.training.subprocess import run_training_process


def train_in_subprocess(
    request: TrainingRequest, run_directory: Path, on_progress: Callable[[ProgressEvent], None]
) -> Path:
    """Train on the files in `run_directory`, resuming from its checkpoint, and return the weights' directory."""
    output_directory = run_directory / OUTPUT_DIRECTORY
    if not output_directory.exists():  # An earlier attempt may have failed after training.
        request.write_to(run_directory)
        command = build_launch_command(get_model_spec(request.family), "ml_worker.models.train_main")
        run_training_process([*command, str(run_directory)], on_progress)
    return output_directory
