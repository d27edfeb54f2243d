"""Paragraphs for PDFs. Text is never interpreted as markup, and every font is embedded."""

import unicodedata
from functools import cache
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph

from annotations.reports.shaping import (
    BIDI_CONTROL_PATTERN,
    BOLD_FONT,
    FONT_DIRECTORY,
    REGULAR_FONT,
    SIMPLE_TEXT_PATTERN,
    Cluster,
    break_lines,
    shape_text,
)

TEXT_COLOR = "#16212b"
MUTED_COLOR = "#526271"
BODY_FONT_SIZE = 8.5
LINE_HEIGHT = 1.4
SWATCH = "■"


@cache
def register_font(font_name: str) -> Any:
    """Register a font on first use, because parsing the largest takes about a second."""
    font = TTFont(font_name, FONT_DIRECTORY / f"{font_name}.ttf")
    pdfmetrics.registerFont(font)
    return font


def create_paragraph(
    content: object,
    font_size: float = BODY_FONT_SIZE,
    bold: bool = False,
    color: str = TEXT_COLOR,
    swatch_color: str = "",
    **style_options: Any,
) -> Flowable:
    """Return a paragraph, after a square of `swatch_color` if given. Wrap users' values in `shaping.isolate_text`."""
    text = " ".join(unicodedata.normalize("NFC", str(content)).split())
    style = ParagraphStyle(
        "text",
        fontName=register_font(BOLD_FONT if bold else REGULAR_FONT).fontName,
        fontSize=font_size,
        leading=font_size * LINE_HEIGHT,
        textColor=HexColor(color),
        **style_options,
    )
    if not SIMPLE_TEXT_PATTERN.fullmatch(text):
        return ShapedParagraph(text, style, swatch_color)
    markup = escape(BIDI_CONTROL_PATTERN.sub("", text))
    return Paragraph(f'<font color="{swatch_color}">{SWATCH}</font> {markup}' if swatch_color else markup, style)


class ShapedParagraph(Flowable):
    """A left-aligned paragraph that positions each glyph itself."""

    def __init__(self, text: str, style: ParagraphStyle, swatch_color: str) -> None:
        super().__init__()
        self.style = style
        self.swatch_color = swatch_color
        self.clusters = shape_text(f"{SWATCH} {text}" if swatch_color else text, style.fontName)
        self.lines: list[list[Cluster]] = []

    def wrap(self, available_width: float, available_height: float) -> tuple[float, float]:
        self.lines = break_lines(self.clusters, available_width / self.style.fontSize)
        self.width = available_width
        self.height = len(self.lines) * self.style.leading
        return self.width, self.height

    def draw(self) -> None:
        for line_index, line in enumerate(self.lines):
            x = 0.0
            y = self.height - self.style.fontSize - line_index * self.style.leading
            for cluster in line:
                is_swatch = self.swatch_color and cluster is self.clusters[0]
                self.canv.setFillColor(self.swatch_color if is_swatch else self.style.textColor)
                self._draw_cluster(cluster, x, y)
                x += cluster.width * self.style.fontSize

    def _draw_cluster(self, cluster: Cluster, x: float, y: float) -> None:
        font = register_font(cluster.font_name)
        font_size = self.style.fontSize
        text_object = self.canv.beginText()
        text_object.setFont(font.fontName, font_size)
        for glyph_id, x_offset, y_offset in cluster.glyphs:
            text_object.setTextOrigin(x + x_offset * font_size, y + y_offset * font_size)
            text_object.textOut(_encode_glyph(font, glyph_id))
        # ActualText gives search and copy the characters, which ligatures and contextual forms do not map to.
        characters = cluster.text[:: -1 if cluster.bidi_level % 2 else 1]
        self.canv.addLiteral(f"/Span <</ActualText <feff{characters.encode('utf-16-be').hex()}>>> BDC")
        self.canv.drawText(text_object)
        self.canv.addLiteral("EMC")


def _encode_glyph(font: Any, glyph_id: int) -> str:
    """ReportLab embeds glyphs by character, so a glyph that has none gets one in the Private Use Area."""
    if code_points := font.face.glyphToChar.get(glyph_id):
        return chr(code_points[0])
    advance = font.pdfScale(font.hbFont().get_glyph_h_advance(glyph_id))
    return chr(font.hbAddPrivate(str(glyph_id), glyph_id, advance))
