"""A detector that runs in its family's conda environment, exchanging safetensors messages over stdin and stdout."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from importlib import import_module
from pathlib import Path
from typing import IO, cast

import numpy as np
import torch
from safetensors.numpy import load, save

from annotations.exceptions import GussetError
from annotations.hyperparameters import Hyperparameters
from annotations.model_specs import ModelSpec
from annotations.schemes import Scheme
from ml_worker.models.registry import get_model_spec
from ml_worker.types import Detections

HEADER_BYTES = 8
MAX_STDERR_LENGTH = 500


def _send_arrays(pipe: IO[bytes], **arrays: np.ndarray) -> None:
    data = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    pipe.write(len(data).to_bytes(HEADER_BYTES) + data)
    pipe.flush()


def _receive_arrays(pipe: IO[bytes]) -> dict[str, np.ndarray]:
    if not (length := int.from_bytes(pipe.read(HEADER_BYTES))):
        raise EOFError
    return load(pipe.read(length))


class RemoteDetector:
    def __init__(self, spec: ModelSpec, directory: Path, scheme: Scheme, hyperparameters: Hyperparameters) -> None:
        from ml_worker.models.environments import build_launch_command  # The child lacks its dependencies.

        request = json.dumps([spec.key, str(directory), scheme.to_json(), hyperparameters.to_settings()])
        self.title = spec.title
        self.command = [*build_launch_command(spec, __name__), request]
        self.lock = threading.Lock()
        self._start_process()

    def _start_process(self) -> None:
        self.stderr_file = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.stderr_file
        )
        weakref.finalize(self, self.process.kill)

    def __call__(self, pixels: torch.Tensor) -> Detections:
        with self.lock:
            if self.process.poll() is not None:
                self._start_process()
            try:
                _send_arrays(cast(IO[bytes], self.process.stdin), pixels=pixels.cpu().numpy())
                arrays = _receive_arrays(cast(IO[bytes], self.process.stdout))
            except (EOFError, BrokenPipeError):
                self.process.wait()
                self.stderr_file.seek(0)
                stderr = self.stderr_file.read()[-MAX_STDERR_LENGTH:]
                raise GussetError(f"{self.title}'s process exited: {stderr}") from None
        return Detections(confidence=arrays.pop("confidence").item(), **arrays)


def main() -> None:
    family, directory, scheme_data, settings = json.loads(sys.argv[-1])
    response_pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Libraries write to stdout.
    spec = get_model_spec(family)
    detector = import_module(f"ml_worker.models.{spec.package}.model").create_detector(
        Path(directory), Scheme.from_json(scheme_data), spec.hyperparameters_class.from_settings(settings)
    )
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pixels = torch.tensor(_receive_arrays(sys.stdin.buffer)["pixels"])
        _send_arrays(response_pipe, **vars(detector.detect_objects(pixels)))
