import itertools

import pytest
from playwright.sync_api import expect

PHOTO_COUNT = 65
project_numbers = itertools.count()


@pytest.fixture
def project(api, server, page):
    """Two pages of photos, open in the browser. The photos have no files."""
    name = f"Browser {next(project_numbers)}"
    project = api("POST", "projects/", {"name": name})["id"]
    server.seed_project(name, PHOTO_COUNT)
    page.route("**/thumbnail/*", lambda route: route.abort())
    page.goto(f"{server.url}/projects/{project}/photos/")
    return project


def count_photos(api, project, query):
    return api("GET", f"projects/{project}/photos/?{query}")["count"]


def tag_selection(page, element):
    page.get_by_role("button", name="Tag", exact=True).click()
    page.locator("#new-element").fill(element)
    page.keyboard.press("Enter")


def test_enter_tags_selection_after_undo_offer(page, api, project):
    checkboxes = page.locator("input[name=photo]")
    checkboxes.first.check()
    page.get_by_role("button", name="Remove").dblclick()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    checkboxes.first.check()
    expect(page.get_by_text("1 selected")).to_be_visible()
    tag_selection(page, "pier")
    expect(page.get_by_text("1 photo tagged with")).to_be_visible()
    assert count_photos(api, project, "element=pier") == 1
    assert count_photos(api, project, "state=removed") == 1


def test_all_excludes_unticked_photos(page, api, project):
    page.get_by_label(f"All {PHOTO_COUNT}").check()
    page.locator("input[name=photo]").first.uncheck()
    expect(page.get_by_text(f"{PHOTO_COUNT - 1} selected")).to_be_visible()
    tag_selection(page, "pier")
    expect(page.get_by_text(f"{PHOTO_COUNT - 1} photos tagged with")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Undo").dblclick()
    expect(page.get_by_text(f"Undone for {PHOTO_COUNT - 1} photos.")).to_be_visible()
    assert count_photos(api, project, "element=pier") == 0


def test_all_excludes_later_matches(page, api, project):
    last_ids = [photo["id"] for photo in api("GET", f"projects/{project}/photos/")["results"][-3:]]
    api("POST", f"projects/{project}/photos/bulk/", {"action": "remove", "photos": last_ids})
    page.reload()
    api("POST", f"projects/{project}/photos/bulk/", {"action": "restore", "photos": last_ids})
    page.get_by_label(f"All {PHOTO_COUNT - 3}").check()
    tag_selection(page, "pier")
    expect(page.get_by_text(f"{PHOTO_COUNT - 3} photos tagged with")).to_be_visible()


def test_rejected_action_keeps_selection(page, project):
    page.get_by_label(f"All {PHOTO_COUNT}").check()
    page.locator("input[name=photo]").first.uncheck()
    tag_selection(page, " ")
    expect(page.locator("#tag").get_by_role("alert")).to_contain_text("Fill in a structure")
    expect(page.get_by_text(f"{PHOTO_COUNT - 1} selected")).to_be_visible()
