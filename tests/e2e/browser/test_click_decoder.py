"""Smart correction while the decoder is downloading, or cannot be downloaded."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Editor

DECODER_URL = "**/click-decoder.onnx"
CLICK_POINT = (20, 20)


@pytest.fixture
def open_editor(page, server, project):
    return lambda: Editor(page).open(f"{server.url}/projects/{project}/annotate/")


def test_click_during_download_applies_afterward(page, open_editor):
    routes = []
    page.route(DECODER_URL, lambda route: routes.append(route))
    editor = open_editor()
    editor.press("s", "3")
    page.mouse.click(*editor.get_screen_point(*CLICK_POINT))
    expect(page.get_by_text("still loading")).to_be_visible()
    page.unroute_all()
    editor.wait_until("!gusset.smart.hasPendingInput")
    assert editor.get_label_at(*CLICK_POINT) == 3


def test_failed_download_is_retried_by_next_click(page, open_editor):
    page.route(DECODER_URL, lambda route: route.abort())
    editor = open_editor()
    editor.press("s", "3")
    editor.click(*CLICK_POINT)
    expect(page.get_by_text("could not be loaded")).to_be_visible()
    page.unroute_all()
    editor.click(*CLICK_POINT)
    assert editor.get_label_at(*CLICK_POINT) == 3
