"""Review between an annotator and an engineer, each in their own browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Editor, invite_member
from tests.support.synthetic import write_scenes

QUADRANT = ((0, 0), (320, 0), (320, 240), (0, 240))


@pytest.fixture
def project(make_project, tmp_path):
    return make_project(write_scenes(tmp_path, [0], labelled=False))


@pytest.fixture
def annotator(page, new_page, server, project):
    """Has submitted the only photo with one Poor region, and still has the empty queue open."""
    annotator = Editor(invite_member(page, server.url, project, "Annotator", new_page(), f"annotator{project}"))
    annotator.open(f"{server.url}/projects/{project}/annotate/").press("Control+a", "Delete")
    annotator.draw_polygon(2, *QUADRANT)
    annotator.submit()
    annotator.wait_until_saved()
    return annotator


@pytest.fixture
def engineer(page, server, project, annotator):
    return Editor(page).open(f"{server.url}/projects/{project}/review/")


def pin_comment(editor, text):
    editor.press("c")
    editor.click(100, 100)
    editor.page.keyboard.type(text)
    editor.press("Enter")


def test_return_cycle_reaches_open_tabs(annotator, engineer):
    pin_comment(engineer, "Holed through")
    engineer.draw_polygon(3, (400, 300), (500, 300), (500, 400))
    engineer.open(engineer.page.url).press("r", "Control+Enter")
    expect(engineer.page.get_by_text("Nothing is waiting for your review")).to_be_visible()

    annotator.wait_until_ready()
    expect(annotator.page.get_by_text("Holed through")).to_be_visible()
    assert annotator.get_label_at(490, 310) == 3
    annotator.press("Control+a", "3")
    annotator.submit()

    engineer.wait_until_ready()
    expect(engineer.page.get_by_text("Holed through")).to_be_visible()
    expect(engineer.page.get_by_label("Compare with")).to_contain_text("Revision 1, annotator")
    assert engineer.get_label_at(100, 100) == 3


def test_approval_with_edits_can_be_withdrawn(engineer, server, api):
    photo_id = engineer.photo["id"]
    pin_comment(engineer, "Regraded")
    engineer.press("Control+a", "1")
    engineer.page.get_by_role("button", name="Save and approve").click()
    engineer.wait_until_saved()
    engineer.open(f"{server.url}/photos/{photo_id}/edit/")
    expect(engineer.page.get_by_text("Regraded")).to_be_visible()
    engineer.get_button("Withdraw approval").click()
    engineer.page.get_by_label("What needs to change?").fill("Wrong grade")
    engineer.page.get_by_role("button", name="Return it").click()
    engineer.wait_until_saved()
    photo = api("GET", f"photos/{photo_id}/")
    assert photo["state"] == "returned"
    assert photo["approved_annotation"] is None


@pytest.mark.slow
def test_empty_queue_reports_photo_open_in_colleagues_editor(page, new_page, server, project, engineer):
    owner_page = page.context.new_page()
    colleague_page = invite_member(owner_page, server.url, project, "Engineer", new_page(), f"engineer{project}")
    colleague_page.goto(f"{server.url}/projects/{project}/review/")
    expect(colleague_page.get_by_text("Open in a colleague's editor: 1")).to_be_visible()
    expect(colleague_page.get_by_text("Nothing is waiting")).to_be_hidden()
    page.goto(server.url)
    assert Editor(colleague_page).wait_until_ready().get_label_at(100, 100) == 2
