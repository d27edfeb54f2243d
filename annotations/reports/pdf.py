"""The report as a PDF: the summary, the critical findings, then the other photos. Lengths are in points."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.text import Truncator
from reportlab import rl_config
from reportlab.lib.pagesizes import LETTER
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import CondPageBreak, Flowable, SimpleDocTemplate, Spacer, Table

from annotations.core.formatting import format_percent
from annotations.exceptions import GussetError
from annotations.reports.models import Quantity
from annotations.reports.pdf_figure import FIGURE_HEIGHT, FIGURE_WIDTH, Figure, get_line_style, write_figure_image
from annotations.reports.pdf_text import MUTED_COLOR, create_paragraph, register_font
from annotations.reports.quantities import CONDITION_STATES
from annotations.reports.report import AREA_DISCLAIMER, Report, ReportEntry
from annotations.reports.shaping import REGULAR_FONT, isolate_text

MAX_PHOTO_COUNT = 5000
DECODER_THREAD_COUNT = 4
MARGIN = 36
FRAME_PADDING = 6
CONTENT_WIDTH = LETTER[0] - 2 * (MARGIN + FRAME_PADDING)
FIGURE_COLUMN_WIDTH = FIGURE_WIDTH + 10
MIN_SECTION_HEIGHT = FIGURE_HEIGHT + 50  # A heading stays with its first figure.
CAPTION_SPACING = 5
TITLE_FONT_SIZE = 20
HEADING_FONT_SIZE = 12
NAME_FONT_SIZE = 9.5
SMALL_FONT_SIZE = 7.5
MAX_NAME_LENGTH = 300
MAX_FOOTER_PART_LENGTH = 40
LABEL_COLUMN_WIDTHS = [190, 60]
QUANTITY_COLUMN_WIDTHS = [82, 62, 90, 66, 40, 40, 40, 40, 68]
TABLE_STYLE: list[Any] = [
    ("FONTNAME", (0, 0), (-1, -1), REGULAR_FONT),
    ("LINEBELOW", (0, 0), (-1, -1), 0.4, "#dbe2e8"),
    ("LEFTPADDING", (0, 0), (-1, -1), 0),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
]

rl_config.useA85 = 0  # ASCII85 encoding would make every image 25% larger.


def check_pdf_size(report: Report) -> None:
    if report.summary.photo_count > MAX_PHOTO_COUNT:
        raise GussetError(
            f"A PDF holds {MAX_PHOTO_COUNT:,} photos at most. Report on one structure or inspection at a time."
        )


def render_report_pdf(report: Report, report_progress: Callable[[float, str], None]) -> bytes:
    """Return the PDF's bytes. `report_progress` receives a fraction from 0 to 1 and a message."""
    check_pdf_size(report)
    buffer = io.BytesIO()
    margins: dict[str, Any] = {f"{edge}Margin": MARGIN for edge in ("left", "right", "top", "bottom")}
    document = SimpleDocTemplate(
        buffer,
        pagesize=LETTER,
        title=report.title,
        author="",
        creator="Gusset",
        initialFontName=register_font(REGULAR_FONT).fontName,  # The default, Helvetica, is not embedded.
        **margins,
    )
    draw_footer = partial(_draw_footer, report)
    with tempfile.TemporaryDirectory(dir=settings.GUSSET_SCRATCH) as image_directory:
        story = [*_build_summary(report), *_build_entries(report, Path(image_directory), report_progress)]
        document.build(story, onFirstPage=draw_footer, onLaterPages=draw_footer)
    return buffer.getvalue()


def _join_parts(parts: Iterable[str], max_length: int = MAX_NAME_LENGTH) -> str:
    return " · ".join(isolate_text(Truncator(part).chars(max_length)) for part in parts)


def _create_note(text: str) -> Flowable:
    return create_paragraph(text, SMALL_FONT_SIZE, color=MUTED_COLOR)


def _create_heading(text: str) -> Flowable:
    return create_paragraph(text, HEADING_FONT_SIZE, bold=True, spaceBefore=14, spaceAfter=6)


def _create_table(header: list[str], rows: list[list[Flowable]], column_widths: list[int]) -> Table:
    return Table(
        [list(map(_create_note, header)), *rows], column_widths, style=TABLE_STYLE, repeatRows=1, hAlign="LEFT"
    )


def _draw_footer(report: Report, canvas: Canvas, document: object) -> None:
    footer = _create_note(f"{_join_parts(report.title_parts, MAX_FOOTER_PART_LENGTH)} · page {canvas.getPageNumber()}")
    footer.wrapOn(canvas, CONTENT_WIDTH, MARGIN)
    footer.drawOn(canvas, MARGIN + FRAME_PADDING, MARGIN / 2)


def _build_summary(report: Report) -> Iterator[Flowable]:
    summary = report.summary
    scheme = report.project.scheme
    yield create_paragraph("Inspection report", TITLE_FONT_SIZE, bold=True)
    yield create_paragraph(_join_parts(report.title_parts), HEADING_FONT_SIZE)
    yield create_paragraph(f"Created {summary.created_at:%Y-%m-%d %H:%M %Z}", color=MUTED_COLOR)
    yield _create_heading("Summary")
    yield create_paragraph(summary, spaceAfter=4)
    rows = [
        [create_paragraph(isolate_text(name), swatch_color=color), create_paragraph(f"{count:,}")]
        for name, color, count in summary.label_counts
    ]
    header = ["Worst grade in the photo" if scheme.has_regions else "Tag", "Photos"]
    yield _create_table(header, rows, LABEL_COLUMN_WIDTHS)
    if scheme.has_regions:
        yield _create_heading("Legend")
        for label_id, label in enumerate(scheme.labels, 1):
            style_name, _ = get_line_style(label_id)
            text = f"{isolate_text(label.name)}, {style_name} outline. {label.meaning}"
            yield create_paragraph(text, swatch_color=label.color)
        yield create_paragraph(AREA_DISCLAIMER, color=MUTED_COLOR, spaceBefore=6)
    if rows := [_build_quantity_row(quantity) for quantity in report.quantities]:
        yield _create_heading("Element quantities, as entered by the engineer")
        header = ["Structure", "Inspection", "Element", "Total", *map(str.upper, CONDITION_STATES), "Entered by"]
        yield _create_table(header, rows, QUANTITY_COLUMN_WIDTHS)


def _build_quantity_row(quantity: Quantity) -> list[Flowable]:
    cells = [
        *(quantity.structure, quantity.inspection, quantity.element, f"{quantity.total:,} {quantity.unit}"),
        *(f"{getattr(quantity, state):,}" for state in CONDITION_STATES),
        quantity.entered_by,
    ]
    return [create_paragraph(isolate_text(cell)) for cell in cells]


def _build_entries(
    report: Report, image_directory: Path, report_progress: Callable[[float, str], None]
) -> Iterator[Flowable]:
    entries = list(report.iterate_entries())
    scheme = report.project.scheme
    critical_count = report.summary.critical_count
    if scheme.critical_id and not critical_count:
        yield _create_heading(f"No {scheme.critical_name} findings in these photos")
    with ThreadPoolExecutor(DECODER_THREAD_COUNT) as executor:
        image_paths = executor.map(partial(write_figure_image, image_directory), entries)
        for index, (entry, image_path) in enumerate(zip(entries, image_paths, strict=True)):
            report_progress(index / len(entries), f"{index:,} of {len(entries):,} photos")
            if index == 0 or entry.is_critical != entries[index - 1].is_critical:
                yield CondPageBreak(MIN_SECTION_HEIGHT)
                if entry.is_critical:
                    yield _create_heading(f"{scheme.critical_name} findings ({critical_count:,})")
                else:
                    yield _create_heading("Other photos" if critical_count else "Photos")
            row = [Figure(entry, image_path, scheme), list(_build_caption(entry))]
            yield Table([row], [FIGURE_COLUMN_WIDTH, CONTENT_WIDTH - FIGURE_COLUMN_WIDTH], style=TABLE_STYLE)


def _build_caption(entry: ReportEntry) -> Iterator[Flowable]:
    photo = entry.photo
    yield create_paragraph(_join_parts([photo.name]), NAME_FONT_SIZE, bold=True)
    yield create_paragraph(_join_parts(entry.location_parts or [photo.source_directory]))
    yield Spacer(1, CAPTION_SPACING)
    for label, fraction in entry.area_fractions:
        text = f"{isolate_text(label.name)}: {format_percent(fraction, 1)} of the photo"
        yield create_paragraph(text, swatch_color=label.color, bold=label.critical and fraction > 0)
    if entry.worst_label and (entry.has_boxes or not entry.area_fractions):
        suffix = " (boxes, which have no area)" if entry.has_boxes else ""
        yield create_paragraph(isolate_text(entry.worst_label.name) + suffix, swatch_color=entry.worst_label.color)
    yield Spacer(1, CAPTION_SPACING)
    yield _create_note(f"Labels: {isolate_text(entry.drawn_by)}, {timezone.localtime(entry.drawn_at):%Y-%m-%d}")
    if entry.approved_at:
        yield _create_note(
            f"Approved: {isolate_text(entry.approved_by)}, {timezone.localtime(entry.approved_at):%Y-%m-%d}"
        )
    if photo.taken_at:
        yield _create_note(f"Taken: {photo.taken_at:%Y-%m-%d %H:%M}")
    if photo.latitude is not None:
        yield _create_note(f"Position: {photo.latitude:.5f}, {photo.longitude:.5f}")
