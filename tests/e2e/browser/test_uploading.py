import itertools
import os

import pytest
from playwright.sync_api import expect

from tests.support.label_files import OTHER_PHOTO, PHOTO, SIZE
from tests.support.media_files import encode_video, render_frame
from tests.support.synthetic import write_files, write_scenes


@pytest.fixture
def project_id(page, server, api, request):
    """An empty project, whose import page is open."""
    project_id = api("POST", "projects/", {"name": request.node.name})["id"]
    page.goto(f"{server.url}/projects/{project_id}/import/")
    return project_id


@pytest.fixture
def list_photos(api, project_id):
    return lambda: api("GET", f"projects/{project_id}/photos/")["results"]


def click_import(page):
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#summary")).to_contain_text("Imported", timeout=60_000)


def test_upload_survives_dropped_connections(page, api, list_photos, tmp_path):
    directory = write_scenes(tmp_path / "in", range(900, 960), size=SIZE)
    large_file = directory / "900.jpg"
    large_file.write_bytes(large_file.read_bytes() + os.urandom(17 * 2**20))
    chunk_indices = itertools.count()
    page.route("**/uploads/*/?path=*", lambda route: route.abort() if next(chunk_indices) == 1 else route.continue_())
    page.route("**/uploads/*/files/", lambda route: route.abort(), times=1)
    with page.expect_request("**/uploads/*/import/") as preview_request:
        page.set_input_files("#folder", directory)
    received_sizes = api("GET", f"uploads/{preview_request.value.url.split('/')[-3]}/")["files"]
    assert received_sizes == {f"in/{path.name}": path.stat().st_size for path in directory.iterdir()}
    page.get_by_role("button", name="Import").wait_for()
    assert list_photos() == []


def test_file_deleted_during_upload_is_named(page, project_id, tmp_path):
    directory = write_scenes(tmp_path / "in", range(900, 902), size=SIZE)

    def delete_file(route):
        (directory / "901.jpg").unlink()
        route.continue_()

    page.route("**/projects/*/uploads/", delete_file)
    page.set_input_files("#folder", directory)
    expect(page.locator("#failure")).to_contain_text("in/901.jpg can't be read")


def test_all_clean_import_needs_confirmation(page, list_photos, tmp_path):
    page.set_input_files("#folder", write_files(tmp_path, {"a.jpg": PHOTO, "a.txt": ""}))
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_label("they are all clean")).to_be_focused()
    page.get_by_label("they are all clean").check()
    click_import(page)
    assert len(list_photos()) == 1


def test_directory_levels_can_be_corrected(page, list_photos, tmp_path):
    directory = write_files(tmp_path / "county", {"North/a.jpg": PHOTO, "South/deck/b.jpg": OTHER_PHOTO})
    page.set_input_files("#folder", directory)
    page.get_by_label("Folder level 1").select_option(label="Structure")
    page.get_by_role("button", name="Preview again").click()
    page.get_by_text("county (2)").wait_for()
    click_import(page)
    page.get_by_role("link", name="Correct folder levels").click()
    page.get_by_label("Folder level 2").select_option(label="Structure")
    page.get_by_text("North (1), South (1)").wait_for()
    page.get_by_role("button", name="Apply these levels").click()
    expect(page.locator("#summary")).to_contain_text("Changed 2 photos")
    assert {photo["structure"] for photo in list_photos()} == {"North", "South"}


def test_video_is_sampled_at_entered_interval(page, list_photos, tmp_path):
    write_files(tmp_path, {"flight.mp4": encode_video(map(render_frame, range(40)))})
    page.set_input_files("#files", tmp_path / "flight.mp4")
    page.get_by_label("Seconds between video frames").fill("0.5")
    click_import(page)
    assert len(list_photos()) == 4
