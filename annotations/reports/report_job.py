"""Rendering a PDF report in the background."""

from datetime import date
from typing import Any

from pydantic import Field

from annotations.accounts.models import User
from annotations.core import storage
from annotations.core.formatting import format_count
from annotations.exceptions import GussetError
from annotations.jobs.base import JobPayload, JobRunner
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.reports.pdf import check_pdf_size, render_report_pdf
from annotations.reports.report import Report


class ReportPayload(JobPayload):
    structure: str = ""
    inspection: date | None = None
    include_unreviewed: bool = Field(default=False, alias="unreviewed")


def check_not_empty(report: Report) -> None:
    if not report.summary.photo_count:
        cause = "has an approved photo yet" if report.items_in_scope.exists() else "matches any photo"
        raise GussetError(f'There is nothing to report: nothing in "{report.title}" {cause}.')


def request_pdf(report: Report, user: User) -> Job:
    """Enqueue the job that renders `report`, unless it is empty or too large."""
    check_not_empty(report)
    check_pdf_size(report)
    payload = ReportPayload.model_validate(report, from_attributes=True)
    return enqueue_job("report", report.project, payload.to_json(), user=user)


class ReportJob(JobRunner[ReportPayload]):
    payload_class = ReportPayload

    def run(self) -> dict[str, Any]:
        report = Report(self.project, **dict(self.payload))
        data = render_report_pdf(report, self.context.report_progress)
        path = f"reports/{self.job.deduplication_key}.pdf"
        storage.write_file(path, data)
        summary = f"{report.title}: {format_count(report.summary.photo_count, 'photo')}."
        return {"file": path, "download": f"{report.title}.pdf", "bytes": len(data), "summary": summary}
