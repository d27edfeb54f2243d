"""Edits survive reloads, network failures and concurrent tabs."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import Editor, invite_member, sign_in

LEFT_CORNER = ((5, 5), (45, 5), (45, 45), (5, 45))
RIGHT_CORNER = ((595, 5), (635, 5), (635, 45), (595, 45))


def get_draft(api, photo):
    return api("GET", f"photos/{photo['id']}/workspace/")["draft"]["work"]


def open_second_tab(editor, server):
    return Editor(editor.page.context.new_page()).open(f"{server.url}/photos/{editor.photo['id']}/edit/")


def test_edit_survives_immediate_reload(editor):
    editor.draw_polygon(3, *LEFT_CORNER)
    assert editor.open(editor.page.url).get_label_at(20, 20) == 3


def test_open_polygon_survives_reload(blank_editor):
    blank_editor.press("p", "2")
    for point in LEFT_CORNER[:3]:
        blank_editor.click(*point)
    blank_editor.open(blank_editor.page.url).click(*LEFT_CORNER[3])
    blank_editor.press("Enter")
    assert blank_editor.get_area(2) == pytest.approx(40**2, rel=0.1)


def test_canceled_polygon_is_not_restored(editor):
    editor.press("p")
    editor.click(300, 300)
    editor.press("Escape")
    assert editor.open(editor.page.url).page.evaluate("gusset.state.tool") == "smart"


def test_next_page_sends_submission_of_closed_tab(page, api, server, project):
    editor = Editor(page).open(f"{server.url}/projects/{project}/annotate/")
    photo_id = editor.photo["id"]
    page.context.set_offline(True)
    editor.draw_polygon(3, *LEFT_CORNER)
    editor.submit()
    expect(page.get_by_text("Offline: kept on this device")).to_be_visible()
    page.close()
    page.context.set_offline(False)
    next_page = page.context.new_page()
    with next_page.expect_response(f"**/photos/{photo_id}/annotations/"):
        next_page.goto(server.url)
    (annotation,) = api("GET", f"photos/{photo_id}/annotations/")
    assert any(region["label"] == 3 and len(region["polygons"][0][0]) == 4 for region in annotation["regions"])
    assert annotation["seconds"] > 0


def test_draft_stored_by_release_0_2_opens(editor):
    regions = [{"label": 2, "polygons": [[[[0, 0], [90, 0], [90, 90]]]]}]
    work = {"regions": regions, "handmade": [], "proposal": None, "base": None, "seconds": 8, "actions": 3}
    envelope = {
        "photo": editor.photo["id"],
        "name": "0.jpg",
        "revision": 0,
        "writer": "old",
        "sequence": 7,
        "written": 1,
    }
    key = f"gusset:{editor.page.locator('body').get_attribute('data-user')}:{editor.photo['id']}:old"
    entry = json.dumps({**envelope, "kind": "draft", "work": work})
    editor.page.evaluate("([key, entry]) => localStorage.setItem(key, entry)", [key, entry])
    assert editor.open(editor.page.url).regions == regions


@pytest.mark.slow
def test_edit_survives_server_outage(page, server, api, draft_project):
    page.clock.install()
    editor = Editor(page).open(f"{server.url}/projects/{draft_project}/annotate/")
    server.process.kill()
    server.process.wait()
    try:
        editor.draw_polygon(3, *LEFT_CORNER)
        expect(page.get_by_text("Offline: kept on this device")).to_be_visible()
        page.clock.fast_forward("10:00")
    finally:
        server.start()
    editor.wait_until_saved()
    assert get_draft(api, editor.photo)["regions"] == editor.regions


def test_edit_survives_expired_session(editor, api, server):
    editor.page.context.clear_cookies()
    editor.draw_polygon(3, *LEFT_CORNER)
    expect(editor.page.get_by_text("Signed out: kept on this device")).to_be_visible()
    sign_in(editor.page.context.new_page(), server.url, "owner")
    editor.wait_until_saved()
    assert get_draft(api, editor.photo)["regions"] == editor.regions


def test_keep_mine_keeps_work_of_prompting_tab(editor, api, server):
    second_editor = open_second_tab(editor, server)
    editor.page.context.set_offline(True)
    editor.draw_polygon(3, *LEFT_CORNER)
    second_editor.draw_polygon(3, *RIGHT_CORNER)
    editor.page.context.set_offline(False)
    second_editor.get_button("Keep mine").dblclick()
    second_editor.wait_until_saved()
    expect(editor.page.get_by_text("Changed in another tab")).to_be_visible()
    expect(editor.page.get_by_role("dialog")).to_have_count(0)
    assert second_editor.get_label_at(620, 20) == 3
    assert get_draft(api, editor.photo)["regions"] == second_editor.regions


def test_use_the_other_loads_saved_work(editor, server):
    second_editor = open_second_tab(editor, server)
    second_editor.draw_polygon(3, *RIGHT_CORNER)
    second_editor.wait_until_saved()
    editor.draw_polygon(2, *LEFT_CORNER)
    editor.get_button("Use the other").click()
    editor.wait_until("gusset.state.workspace?.draft")
    assert editor.regions == second_editor.regions


def test_conflict_between_users_keeps_both_revisions(page, new_page, server, api, project):
    username = f"colleague{project}"
    colleague = Editor(invite_member(page, server.url, project, "Annotator", new_page(), username))
    photo_id = colleague.open(f"{server.url}/projects/{project}/annotate/").photo["id"]
    owner = Editor(page).open(f"{server.url}/photos/{photo_id}/edit/")
    expect(page.get_by_text("has this photo open")).to_be_visible()
    owner.submit()
    owner.wait_until_saved()
    colleague.draw_polygon(3, *LEFT_CORNER)
    colleague.submit()
    expect(colleague.page.get_by_role("dialog")).to_contain_text("newer labels (owner)")
    colleague.get_button("Keep mine").click()
    colleague.wait_until_saved()
    assert [revision["author"] for revision in api("GET", f"photos/{photo_id}/annotations/")] == ["owner", username]


def test_skip_saves_undo(editor, api):
    photo = editor.photo
    initial_regions = editor.regions
    editor.draw_polygon(3, *LEFT_CORNER)
    editor.wait_until_saved()
    editor.press("Control+z", "x")
    editor.wait_until_ready(previous_photo_id=photo["id"]).wait_until_saved()
    assert get_draft(api, photo)["regions"] == initial_regions


def test_editor_stays_editable_while_previous_waits_for_save(editor, api):
    first_photo = editor.photo
    stalled_routes = []
    editor.page.route("**/draft/", lambda route: stalled_routes.append(route))
    editor.draw_polygon(3, *LEFT_CORNER)
    editor.press("d")
    second_photo = editor.wait_until_ready(previous_photo_id=first_photo["id"]).photo
    editor.press("a")
    editor.draw_polygon(3, *RIGHT_CORNER)
    assert editor.get_label_at(620, 20) == 3
    editor.page.unroute("**/draft/")
    editor.wait_until_saved()
    assert editor.photo == second_photo
    assert get_draft(api, second_photo)["regions"] == editor.regions


def test_time_after_last_edit_is_saved(page, server, api, draft_project):
    page.clock.install()
    editor = Editor(page).open(f"{server.url}/projects/{draft_project}/annotate/")
    photo = editor.photo
    editor.draw_polygon(3, *LEFT_CORNER)
    editor.wait_until_saved()
    seconds_at_edit = get_draft(api, photo)["seconds"]
    page.clock.fast_forward(10_000)
    editor.press("d")
    editor.wait_until_ready(previous_photo_id=photo["id"]).wait_until_saved()
    assert get_draft(api, photo)["seconds"] >= seconds_at_edit + 10
