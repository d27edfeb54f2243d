"""The payloads of import and export jobs. The aliases are the stored keys."""

from typing import Literal, get_args

from pydantic import Field

from annotations.jobs.base import JobPayload

LabelMode = Literal["review", "approved", "proposals", "ignored"]
LABEL_MODES = get_args(LabelMode)
MIN_FRAME_INTERVAL_SECONDS = 0.01


class ImportOptions(JobPayload):
    label_mode: LabelMode = Field(default="review", alias="labels")
    split: str | None = None
    mapping: dict[str, str] = {}
    path_pattern: str = Field(default="", alias="folders")
    frame_interval: float | None = None  # Seconds.


class ImportPayload(JobPayload):
    """Names either an upload or, for a command, a path."""

    options: ImportOptions
    upload_id: int | None = Field(default=None, alias="upload")
    path: str = ""
    is_preview: bool = Field(default=False, alias="preview")


class ExportPayload(JobPayload):
    snapshot_id: int = Field(alias="snapshot")
    format_key: str = Field(alias="format")
    include_positions: bool = Field(default=False, alias="positions")
