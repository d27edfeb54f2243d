"""The arguments of the jobs that `ml_worker.jobs` runs on model versions."""

from typing import Any

from pydantic import Field

from annotations.jobs.base import JobPayload


class TrainPayload(JobPayload):
    family: str
    settings: dict[str, Any]  # The user's overrides. The worker resolves the preset: only it knows its device.


class ComparePayload(JobPayload):
    version_ids: list[int] = Field(validation_alias="versions", serialization_alias="versions")
    snapshot_id: int = Field(validation_alias="snapshot", serialization_alias="snapshot")


class ExplainPayload(JobPayload):
    version_id: int = Field(validation_alias="version", serialization_alias="version")
    photo_id: int = Field(validation_alias="photo", serialization_alias="photo")
