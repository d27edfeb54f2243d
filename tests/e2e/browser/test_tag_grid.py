import pytest
from playwright.sync_api import expect

from tests.support.synthetic import write_scenes

PAGE_SIZE = 24


@pytest.fixture
def open_grid(page, server, make_project, tmp_path):
    """Opens the grid of a new project with the tags A, B and C, and returns the project's id."""

    def open_project(photo_count):
        directory = write_scenes(tmp_path, range(photo_count), labelled=False, size=(160, 120))
        project = make_project(directory, scheme="custom-tags", label_names=["A", "B", "C"])
        page.goto(f"{server.url}/projects/{project}/annotate/")
        expect(page.locator(".card")).to_have_count(min(photo_count, PAGE_SIZE))
        return project

    return open_project


def get_image(page, index):
    return page.get_by_role("img", name=f"{index}.jpg", exact=True)


def count_tags(api, project):
    return [api("GET", f"projects/{project}/photos/?state=approved&worst={tag}")["count"] for tag in (1, 2, 3)]


def test_number_key_applies_to_latest_target(page, open_grid):
    open_grid(3)
    captions = page.locator(".card .caption")
    get_image(page, 0).click()
    get_image(page, 2).hover()
    page.keyboard.press("3")
    expect(captions).to_have_text(["No tag", "No tag", "Cchanged"])
    page.get_by_role("button", name="Select all").click()
    get_image(page, 2).click()
    page.keyboard.press("1")
    expect(captions).to_have_text(["Achanged", "Achanged", "Cchanged"])
    get_image(page, 1).hover()
    page.keyboard.press("2")
    expect(captions).to_have_text(["Achanged", "Bchanged", "Cchanged"])


def test_two_tabs_share_unconfirmed_tags(page, api, open_grid):
    project = open_grid(2)
    second_page = page.context.new_page()
    second_page.goto(page.url)
    for tab, index in ((page, 0), (second_page, 1)):
        get_image(tab, index).click()
        tab.keyboard.press(str(index + 1))
    page.reload()
    page.get_by_role("button", name="Confirm 2 tagged").click()
    expect(second_page.get_by_text("Nothing is left to label")).to_be_visible()
    assert count_tags(api, project) == [1, 1, 0]


def test_approval_can_be_withdrawn(page, server, api, open_grid):
    project = open_grid(1)
    (photo,) = api("GET", f"projects/{project}/photos/")["results"]
    api("POST", f"photos/{photo['id']}/annotations/", {"tag": 1})
    page.goto(f"{server.url}/photos/{photo['id']}/edit/")
    page.get_by_role("button", name="Withdraw approval").click()
    page.get_by_label("What needs to change?").fill("Wrong tag")
    with page.expect_response("**/annotations/"):
        page.get_by_role("button", name="Return it").click()
    assert api("GET", f"photos/{photo['id']}/")["approved_annotation"] is None


@pytest.mark.slow
def test_held_confirm_key_confirms_one_page(page, server, api, make_project, tmp_path):
    directory = write_scenes(tmp_path, range(PAGE_SIZE + 1), labelled=False, size=(160, 120))
    project = make_project(directory, scheme="corrosion-tags")
    page.goto(f"{server.url}/projects/{project}/annotate/")
    expect(page.locator(".card .swatch")).to_have_count(PAGE_SIZE)
    page.keyboard.down("Control")
    page.keyboard.down("Enter")
    confirm_button = page.get_by_role("button", name="Confirm 1 tagged")
    expect(confirm_button).to_be_enabled()
    page.keyboard.down("Enter")
    expect(page.locator("#queue-size")).to_have_text("1 in the queue")
    expect(confirm_button).to_be_enabled()
