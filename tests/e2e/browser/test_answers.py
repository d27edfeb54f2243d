"""A repeated click or key press answers one photo only."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Editor


@pytest.fixture
def editor(page, server, project):
    return Editor(page).open(f"{server.url}/projects/{project}/annotate/")


def count_approved(api, project):
    return api("GET", f"projects/{project}/")["photos"]["approved"]


def test_double_click_answers_one_photo(editor, api, project):
    for expected_count, name in enumerate(["No corrosion", "Submit"], 1):
        photo_id = editor.photo["id"]
        editor.page.get_by_role("button", name=name).hover()
        editor.page.mouse.down()
        editor.page.mouse.up()
        # The slowest double click: its second click comes after the next photo has become answerable.
        editor.wait_until_ready(previous_photo_id=photo_id)
        editor.page.mouse.down(click_count=2)
        editor.page.mouse.up(click_count=2)
        editor.wait_until_saved()
        assert count_approved(api, project) == expected_count
    expect(editor.page.locator("#queue-size")).to_have_text("1 in the queue")


def test_repeated_key_answers_one_photo(editor, api, project):
    # Presses each answer key in the frame in which the next photo appears.
    editor.page.evaluate(
        """() => gusset.state.subscribe(["photo"], () => requestAnimationFrame(() => {
            for (const options of [{ key: "Enter", ctrlKey: true }, { key: "N", shiftKey: true }, { key: "x" }]) {
                document.body.dispatchEvent(new KeyboardEvent("keydown", { ...options, bubbles: true }));
            }
        }))"""
    )
    first_photo_id = editor.photo["id"]
    editor.page.keyboard.down("Control")
    editor.page.keyboard.down("Enter")
    second_photo = editor.wait_until_ready(previous_photo_id=first_photo_id).photo
    editor.page.keyboard.down("Enter")  # Auto-repeat of the held key.
    editor.wait_until_saved()
    assert count_approved(api, project) == 1
    assert editor.photo == second_photo
