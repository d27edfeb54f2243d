"""A photo with its regions, as a ReportLab flowable. Lengths are in points."""

from pathlib import Path

from reportlab.platypus import Flowable

from annotations.formats.image_io import decode_image, encode_jpeg
from annotations.photos import files
from annotations.photos.overlays import OverlayPath, build_overlay_paths
from annotations.reports.pdf_text import register_font
from annotations.reports.report import ReportEntry
from annotations.reports.shaping import BOLD_FONT
from annotations.schemes import Scheme

FIGURE_WIDTH = 300
FIGURE_HEIGHT = 216
IMAGE_SIZE = 760  # Pixels: about 190 dpi.
JPEG_QUALITY = 70
FILL_OPACITY = 0.22
ROUND_LINE_JOIN = 1
WARNING_FONT_SIZE = 8
WARNING_HEIGHT = 15
WARNING_PADDING = 5
# By label id, to distinguish grades on a grayscale printout.
LINE_STYLES: dict[int, tuple[str, list[float]]] = {2: ("dashed", [4, 1.5]), 3: ("dotted", [1.5, 1])}


def get_line_style(label_id: int) -> tuple[str, list[float]]:
    """Return the name and the dash pattern of a label's outline."""
    return LINE_STYLES.get(label_id, ("solid", []))


def write_figure_image(output_directory: Path, entry: ReportEntry) -> Path:
    """ReportLab embeds a JPEG file unchanged, but would decode and retain an image that is in memory."""
    path = output_directory / f"{entry.photo.pk}.jpg"
    path.write_bytes(encode_jpeg(decode_image(files.read_original(entry.photo), IMAGE_SIZE), JPEG_QUALITY))
    return path


class Figure(Flowable):
    def __init__(self, entry: ReportEntry, image_path: Path, scheme: Scheme) -> None:
        super().__init__()
        photo = entry.photo
        self.image_path = image_path
        self.warning = entry.warning
        self.overlay_paths = build_overlay_paths(entry.regions, photo, scheme, IMAGE_SIZE)
        self.scale = min(FIGURE_WIDTH / photo.width, FIGURE_HEIGHT / photo.height)
        self.width = photo.width * self.scale
        self.height = photo.height * self.scale

    def draw(self) -> None:
        self.canv.drawImage(str(self.image_path), 0, 0, self.width, self.height)
        self.canv.setLineJoin(ROUND_LINE_JOIN)
        for overlay_path in self.overlay_paths:
            self._draw_overlay(overlay_path)
        if self.warning:
            self._draw_warning()

    def _draw_overlay(self, overlay_path: OverlayPath) -> None:
        canvas = self.canv
        path = canvas.beginPath()
        for ring in overlay_path.rings:
            for index, (x, y) in enumerate(ring * self.scale):
                (path.lineTo if index else path.moveTo)(round(x, 1), round(self.height - y, 1))
            path.close()
        _, dash_pattern = get_line_style(overlay_path.label)
        canvas.setStrokeColor(overlay_path.color)
        canvas.setFillColor(overlay_path.color, alpha=FILL_OPACITY)
        canvas.setDash(dash_pattern)
        canvas.drawPath(path, stroke=1, fill=int(not overlay_path.is_box))  # The even-odd rule leaves holes unfilled.

    def _draw_warning(self) -> None:
        canvas = self.canv
        canvas.setFont(register_font(BOLD_FONT).fontName, WARNING_FONT_SIZE)
        width = canvas.stringWidth(self.warning) + 2 * WARNING_PADDING
        bottom = self.height - WARNING_HEIGHT
        canvas.setFillColor("#7a1010", alpha=1)
        canvas.rect(0, bottom, width, WARNING_HEIGHT, stroke=0, fill=1)
        canvas.setFillColor("#ffffff")
        canvas.drawString(WARNING_PADDING, bottom + WARNING_PADDING, self.warning)
