"""Forms as people use them: with double clicks, reloads and mistakes."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import invite_member
from tests.support.synthetic import write_scenes


@pytest.fixture
def empty_project(api, request):
    return api("POST", "projects/", {"name": request.node.name})["id"]


def test_token_is_created_once(page, server):
    page.goto(f"{server.url}/account/")
    tokens = page.get_by_role("button", name="Revoke")
    initial_count = tokens.count()
    page.get_by_role("button", name="Create a token").dblclick()
    expect(page.get_by_label("Copy it now")).to_be_in_viewport()
    page.reload()
    expect(tokens).to_have_count(initial_count + 1)


def test_rejected_form_keeps_values(page, server, api, empty_project, tmp_path):
    api.import_dataset(empty_project, write_scenes(tmp_path / "train", [0]), labels="approved", split="train")
    page.goto(f"{server.url}/projects/{empty_project}/models/")
    form = page.locator("#train")
    form.get_by_text("More settings").first.click()
    epochs = form.locator("input[name$=epochs]:visible")
    epochs.fill("-7")
    epochs.press("Enter")
    expect(form.get_by_role("alert")).to_be_in_viewport()
    expect(epochs).to_have_value("-7")


def test_removing_member_needs_confirmation(page, new_page, server, empty_project):
    invite_member(page, server.url, empty_project, "Viewer", new_page(), "leaver")
    page.goto(f"{server.url}/projects/{empty_project}/settings/")
    role = page.get_by_label("Role of leaver")
    page.locator("form", has=role).get_by_role("button", name="Remove", exact=True).dblclick()
    expect(page.get_by_role("heading", name="Remove leaver?")).to_be_visible()
    page.get_by_role("button", name="Remove member").click()
    expect(role).to_have_count(0)
