"""The base classes of every kind of job."""

from abc import ABC, abstractmethod
from typing import Any

from pydantic import BaseModel, ConfigDict

from annotations.jobs.runner import JobContext


class JobPayload(BaseModel):
    """A job's arguments. They are stored in `Job.payload`, so a renamed field keeps its stored key as an alias."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class JobRunner[Payload: JobPayload](ABC):
    """One kind of job. A job may be delivered twice, so `run` must be idempotent."""

    payload_class: type[Payload]

    def __init__(self, context: JobContext) -> None:
        self.context = context
        self.job = context.job
        self.project = context.job.project
        self.payload = self.payload_class.model_validate(context.job.payload)

    @abstractmethod
    def run(self) -> dict[str, Any]:
        """Do the work, and return the JSON for `Job.result`. Its "summary" becomes the job's message."""
