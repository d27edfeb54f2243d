"""Text layout for the scripts that ReportLab's `Paragraph` cannot set: font fallback, bidi reordering and shaping."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import uharfbuzz as hb
from bidi import algorithm as bidi
from django.conf import settings

FONT_DIRECTORY = Path(settings.STATIC_ROOT, "built", "fonts")
REGULAR_FONT = "DejaVuSans"
BOLD_FONT = "DejaVuSans-Bold"
# Latin, Greek, Cyrillic and Armenian, without combining marks, and common punctuation.
SIMPLE_TEXT_PATTERN = re.compile(r"[\u0000-\u02ff\u0370-\u058f\u1e00-\u1fff\u2010-\u2027\u2066-\u2069■]*")
ISOLATE_PATTERN = re.compile(r"\u2068(.*?)\u2069")
# Embeddings and overrides in a user's text could reorder the text around it.
BIDI_CONTROL_PATTERN = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
STRONG_DIRECTIONS = {"L": "L", "R": "R", "EN": "R", "AN": "R"}  # By bidi class. Numbers count as R in rule N0.


@dataclass
class Cluster:
    """The glyphs of a sequence of characters that is neither broken nor reordered. Lengths are in em."""

    text: str
    bidi_level: int
    font_name: str
    width: float = 0
    glyphs: list[tuple[int, float, float]] = field(default_factory=list)  # Glyph id, x and y.


def isolate_text(value: object) -> str:
    """Mark a value as a bidi isolate, so that a right-to-left name does not reorder its neighbors."""
    return f"\u2068{BIDI_CONTROL_PATTERN.sub('', str(value))}\u2069"


def shape_text(text: str, base_font: str) -> list[Cluster]:
    """Return the clusters of a left-to-right paragraph, in logical order."""
    clusters = []
    for index, part in enumerate(ISOLATE_PATTERN.split(text)):
        segment = BIDI_CONTROL_PATTERN.sub("", part)
        is_isolate = index % 2
        levels = _resolve_bidi_levels(segment, bidi.get_base_level(segment) if is_isolate else 0)
        start = 0
        for (level, font_name), characters in groupby(zip(levels, _select_fonts(segment, base_font), strict=True)):
            end = start + len(list(characters))
            clusters += _shape_run(segment[start:end], level, font_name)
            start = end
    return clusters


def break_lines(clusters: Sequence[Cluster], max_width: float) -> list[list[Cluster]]:
    """Break after spaces, or between clusters where a line has none. Return each line in visual order."""
    lines = []
    start = break_index = 0
    width = 0.0
    for index, cluster in enumerate(clusters):
        if cluster.text.isspace():
            break_index = index + 1
        elif width + cluster.width > max_width and index > start:
            end = break_index if break_index > start else index
            lines.append(clusters[start : end - 1 if end == break_index else end])  # Without the trailing space.
            width = sum(carried.width for carried in clusters[end:index])
            start = end
        width += cluster.width
    return [_reorder_line(line) for line in (*lines, clusters[start:])]


@cache
def _load_font(font_name: str) -> hb.Font:
    return hb.Font(hb.Face(hb.Blob.from_file_path(FONT_DIRECTORY / f"{font_name}.ttf")))


@cache
def _find_font(character: str, base_font: str) -> str:
    # DejaVu lacks some Arabic letters, and letters join only within one font.
    preferred_font = "NotoSansArabic" if "ARABIC" in unicodedata.name(character, "") else base_font
    fallback_fonts = sorted(path.stem for path in FONT_DIRECTORY.glob("Noto*.ttf"))
    # The Korean font has Korean forms of some Han characters, so the Chinese one comes before it.
    candidates = (preferred_font, base_font, "NotoSansSC", *fallback_fonts)
    return next((name for name in candidates if _has_glyph(name, character)), base_font)


def _has_glyph(font_name: str, character: str) -> bool:
    return _load_font(font_name).get_nominal_glyph(ord(character)) is not None


def _select_fonts(text: str, base_font: str) -> Iterator[str]:
    font_name = base_font
    for character in text:
        # A mark or a joiner must be shaped together with the character before it.
        is_attached = unicodedata.category(character) in ("Mn", "Mc", "Cf")
        if not (is_attached and _has_glyph(font_name, character)):
            font_name = _find_font(character, base_font)
        yield font_name


def _resolve_bidi_levels(text: str, base_level: int) -> list[int]:
    """Return the embedding level of each character (Unicode Standard Annex 9). Odd levels run right to left."""
    # The algorithm deletes joiners and rejects unassigned characters. A mark takes its predecessor's level instead.
    text = "".join("\u0300" if unicodedata.bidirectional(char) in ("BN", "") else char for char in text)
    storage = bidi.get_empty_storage() | {"base_level": base_level, "base_dir": "LR"[base_level]}
    bidi.get_embedding_levels(text, storage)
    bidi.explicit_embed_and_overrides(storage, False)
    bidi.resolve_weak_types(storage, False)
    _resolve_bracket_pairs(storage["chars"], storage["base_dir"])
    bidi.resolve_neutral_types(storage, False)
    bidi.resolve_implicit_levels(storage, False)
    return [character["level"] for character in storage["chars"]]


def _resolve_bracket_pairs(characters: list[dict[str, Any]], base_direction: str) -> None:
    """Give both brackets of a pair one direction. This is rule N0, which `bidi.algorithm` lacks."""
    pairs = []
    opening_indexes = []
    for index, character in enumerate(characters):
        category = unicodedata.category(character["ch"])
        if category == "Ps":
            opening_indexes.append(index)
        elif category == "Pe" and opening_indexes:
            pairs.append((opening_indexes.pop(), index))
    for start, end in sorted(pairs):
        directions = [STRONG_DIRECTIONS.get(character["type"]) for character in characters[:end]]
        if enclosed_directions := set(filter(None, directions[start:])):
            preceding_direction = next(filter(None, reversed(directions[:start])), base_direction)
            direction = base_direction if base_direction in enclosed_directions else preceding_direction
            characters[start]["type"] = characters[end]["type"] = direction


def _shape_run(text: str, bidi_level: int, font_name: str) -> list[Cluster]:
    font = _load_font(font_name)
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(character) for character in text])
    buffer.guess_segment_properties()
    buffer.direction = "rtl" if bidi_level % 2 else "ltr"
    hb.shape(font, buffer)
    starts = sorted({info.cluster for info in buffer.glyph_infos})
    clusters = {
        start: Cluster(text[start:end], bidi_level, font_name)
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False)
    }
    units_per_em = font.face.upem
    for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        cluster = clusters[info.cluster]
        x = cluster.width + position.x_offset / units_per_em
        cluster.glyphs.append((info.codepoint, x, position.y_offset / units_per_em))
        cluster.width += position.x_advance / units_per_em
    return list(clusters.values())


def _reorder_line(clusters: Sequence[Cluster]) -> list[Cluster]:
    """Apply rule L2 of the bidi algorithm: from the highest level down, reverse each run at or above that level."""
    line = list(clusters)
    for level in range(max((cluster.bidi_level for cluster in line), default=0), 0, -1):
        runs = groupby(line, lambda cluster, level=level: cluster.bidi_level >= level)  # type: ignore[misc]
        line = [cluster for is_reversed, run in runs for cluster in list(run)[:: -1 if is_reversed else 1]]
    return line
