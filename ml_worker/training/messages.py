"""The protocol between a worker and its training process: a request file in, and lines of JSON out."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from annotations.geometry.regions import Size

MESSAGE_PREFIX = "@gusset "  # Libraries also write to stdout.
REQUEST_FILE = "request.json"
OUTPUT_DIRECTORY = "out"


@dataclass(frozen=True)
class ExampleRecord:
    """One training photo. Its files in the run directory are named by `sha256`."""

    sha256: str
    perceptual_hash: int
    size: Size
    regions: list[dict[str, Any]]
    tag: int | None


@dataclass(frozen=True)
class TrainingRequest:
    family: str
    settings: dict[str, Any]
    scheme: dict[str, Any]
    examples: list[ExampleRecord]
    initial_weights_path: str | None = None
    max_steps: int | None = None

    def write_to(self, run_directory: Path) -> None:
        (run_directory / REQUEST_FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def read_from(cls, run_directory: Path) -> Self:
        data = json.loads((run_directory / REQUEST_FILE).read_text())
        return cls(**data | {"examples": [ExampleRecord(**record) for record in data["examples"]]})


@dataclass(frozen=True)
class ProgressEvent:
    fraction: float
    message: str
    metrics: dict[str, float] = field(default_factory=dict)
    should_log: bool = False
    is_error: bool = False

    def to_line(self) -> str:
        return MESSAGE_PREFIX + json.dumps(asdict(self))

    @classmethod
    def from_line(cls, line: str) -> Self | None:
        return cls(**json.loads(line.removeprefix(MESSAGE_PREFIX))) if line.startswith(MESSAGE_PREFIX) else None
