"""The report as a CSV file, with one row per photo."""

from datetime import datetime

from django.utils import timezone

from annotations.formats.spreadsheets import encode_csv
from annotations.reports.report import Report, ReportEntry

PERCENT_DIGITS = 3
COORDINATE_DIGITS = 6


def render_report_csv(report: Report) -> bytes:
    scheme = report.project.scheme
    percent_columns = [f"{name.lower()}_percent" for name in scheme.names] if scheme.has_regions else []
    header = [
        *("photo", "folder", "structure", "inspection", "element", "status", "worst" if scheme.has_regions else "tag"),
        *percent_columns,
        *("drawn_by", "drawn_at", "approved_by", "approved_at", "taken_at", "latitude", "longitude"),
    ]
    return encode_csv(header, (_build_row(entry, len(percent_columns)) for entry in report.iterate_entries()))


def _build_row(entry: ReportEntry, percent_column_count: int) -> list[object]:
    photo = entry.photo
    label_name = entry.worst_label.name if entry.worst_label else "Ungraded" if entry.regions else "None"
    percents: list[object] = [round(fraction * 100, PERCENT_DIGITS) for _, fraction in entry.area_fractions]
    return [
        *(photo.name, photo.source_directory, photo.structure, photo.inspection, photo.element),
        entry.warning or "Approved",
        label_name,
        *(percents or [None] * percent_column_count),
        *(entry.drawn_by, _format_local_time(entry.drawn_at), entry.approved_by, _format_local_time(entry.approved_at)),
        photo.taken_at and f"{photo.taken_at:%Y-%m-%d %H:%M:%S}",
        *(degrees and round(degrees, COORDINATE_DIGITS) for degrees in (photo.latitude, photo.longitude)),
    ]


def _format_local_time(timestamp: datetime | None) -> str:
    return f"{timezone.localtime(timestamp):%Y-%m-%d %H:%M}" if timestamp else ""
