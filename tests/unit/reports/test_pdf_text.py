import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.platypus import SimpleDocTemplate

from annotations.reports.pdf_text import create_paragraph
from annotations.reports.shaping import REGULAR_FONT, break_lines, isolate_text, shape_text
from tests.support.pdf import extract_pdf_text, requires_poppler

NAMES = {
    "hindi": "दिल्ली ब्रिज",
    "bengali": "পদ্মা সেতু",
    "tamil": "பாம்பன் பாலம்",
    "thai": "สะพานปิ่นเกล้า",
    "simplified": "南京长江大桥",
    "traditional": "澎湖跨海大橋",
    "japanese": "レインボーブリッジ",
    "korean": "한강대교",
    "arabic": "جسر السلام",
    "urdu": "پُل ہے",
    "hebrew": "גשר המיתרים",
}
name_cases = pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)


def render_pdf(text):
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([create_paragraph(text)])
    return buffer.getvalue()


def get_visual_lines(text, max_width=100):
    lines = break_lines(shape_text(text, REGULAR_FONT), max_width)
    return ["".join(cluster.text for cluster in line) for line in lines]


def get_glyph_ids(text):
    return [glyph_id for cluster in shape_text(text, REGULAR_FONT) for glyph_id, _, _ in cluster.glyphs]


@name_cases
def test_no_glyph_is_missing(name):
    assert 0 not in get_glyph_ids(name)


@requires_poppler
@name_cases
def test_text_is_extractable(name):
    assert name.replace(" ", "") in extract_pdf_text(render_pdf(isolate_text(name))).replace(" ", "")


def test_arabic_letters_join():
    assert len(set(get_glyph_ids("سسس"))) == 3  # Initial, medial and final forms.


def test_devanagari_vowel_sign_precedes_consonant():
    assert get_glyph_ids("कि")[1:] == get_glyph_ids("क")


def test_hebrew_runs_right_to_left():
    assert get_visual_lines(isolate_text("אבג 12")) == ["12 גבא"]


def test_isolate_keeps_neighbors_in_order():
    assert get_visual_lines(f"{isolate_text('جسر')} · 2024-05-12") == ["رسج · 2024-05-12"]


def test_right_to_left_text_wraps_from_its_start():
    assert get_visual_lines(isolate_text("אבג דהו"), max_width=2) == ["גבא", "והד"]


def test_brackets_stay_paired():
    # Right-to-left brackets are drawn mirrored.
    assert get_visual_lines(isolate_text("אבג (North) 12")) == ["12 )North( גבא"]


@given(st.text(st.characters(max_codepoint=0x2FFF, exclude_categories=["Cs"]), max_size=30))
def test_any_text_renders(text):
    assert render_pdf(f"Labels: {isolate_text(text)}").startswith(b"%PDF")
