"""Finds the caption of each photo on a PDF page. Boxes are in points on the page as displayed, with y upward."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_CAPTION_GAP = 36  # Points between a photo and its caption.
MAX_LINE_GAP_RATIO = 0.9  # Of the line height, between two lines of one caption.
MAX_WORD_GAP_RATIO = 1.5  # Of the line height, between two runs of one line.
OVERLAP_TOLERANCE = 3
MAX_CAPTION_LENGTH = 1000
CAPTION_START = re.compile(r"(photo(graph)?|fig(ure)?|image|picture|plate)\W*(no\W*)?\d", re.IGNORECASE)


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def compute_horizontal_gap(self, other: Box) -> float:
        """Negative if the boxes share a range of x."""
        return max(self.left - other.right, other.left - self.right)

    def compute_vertical_gap(self, other: Box) -> float:
        return max(self.bottom - other.top, other.bottom - self.top)

    def union(self, other: Box) -> Box:
        return Box(
            min(self.left, other.left),
            min(self.bottom, other.bottom),
            max(self.right, other.right),
            max(self.top, other.top),
        )


@dataclass
class TextBlock:
    box: Box
    text: str
    line_height: float


def find_captions(photo_boxes: Sequence[Box], text_runs: Sequence[TextBlock]) -> list[str]:
    """Return a caption, or "", for each photo. Each paragraph goes to one photo, unless photos in a row share it."""
    blocks = _merge_paragraphs(_merge_lines(text_runs))
    candidates = sorted(
        (not CAPTION_START.match(block.text), *rank, photo_index, block_index)
        for photo_index, photo_box in enumerate(photo_boxes)
        for block_index, block in enumerate(blocks)
        for rank in _rank_placement(photo_box, block.box)
    )
    captions = [""] * len(photo_boxes)
    owner_boxes: dict[int, Box] = {}
    for *_, photo_index, block_index in candidates:
        photo_box = photo_boxes[photo_index]
        if (
            not captions[photo_index]
            and owner_boxes.setdefault(block_index, photo_box).compute_vertical_gap(photo_box) < 0
        ):
            captions[photo_index] = " ".join(blocks[block_index].text.split())[:MAX_CAPTION_LENGTH]
    return captions


def _rank_placement(photo: Box, text: Box) -> Iterator[tuple[float, bool]]:
    """Yield a sort key if `text` is next to `photo`: the nearest first, with a preference for below, then right."""
    horizontal_gap = photo.compute_horizontal_gap(text)
    vertical_gap = photo.compute_vertical_gap(text)
    if horizontal_gap < 0 and -OVERLAP_TOLERANCE <= vertical_gap <= MAX_CAPTION_GAP:
        is_above = text.top > photo.top
        yield vertical_gap + (MAX_CAPTION_GAP / 4 if is_above else 0), is_above
    elif vertical_gap < 0 and -OVERLAP_TOLERANCE <= horizontal_gap <= 2 * MAX_CAPTION_GAP:
        yield MAX_CAPTION_GAP + horizontal_gap, text.left < photo.left


def _merge_lines(runs: Sequence[TextBlock]) -> list[TextBlock]:
    """Join runs, which come in reading order, that continue one line."""
    lines: list[TextBlock] = []
    for run in runs:
        line = lines[-1] if lines else None
        height = max(run.line_height, line.line_height) if line else 0
        if (
            line
            and line.box.compute_vertical_gap(run.box) < 0
            and line.box.compute_horizontal_gap(run.box) < MAX_WORD_GAP_RATIO * height
        ):
            lines[-1] = TextBlock(line.box.union(run.box), line.text + run.text, height)
        elif run.text.strip():
            lines.append(TextBlock(run.box, run.text.lstrip(), run.line_height))
    return lines


def _merge_paragraphs(lines: Sequence[TextBlock]) -> list[TextBlock]:
    paragraphs: list[TextBlock] = []
    for line in sorted(lines, key=lambda line: -line.box.top):
        for paragraph in [] if CAPTION_START.match(line.text) else reversed(paragraphs):
            max_gap = MAX_LINE_GAP_RATIO * max(line.line_height, paragraph.line_height)
            if paragraph.box.compute_horizontal_gap(line.box) < 0 and paragraph.box.bottom - line.box.top < max_gap:
                paragraph.box = paragraph.box.union(line.box)
                paragraph.text += f" {line.text}"
                break
        else:
            paragraphs.append(line)
    return paragraphs
