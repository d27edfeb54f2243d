"""The whole workflow in Chromium, against a real server and its workers."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import Editor, invite_member
from tests.support.readers import read_with_pycocotools, read_with_ultralytics
from tests.support.synthetic import write_files, write_scenes


def open_project_tab(page, name):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=name).click()


@pytest.mark.slow
def test_project_lifecycle(page, new_page, server, api, tmp_path):
    directory = tmp_path / "inspection"
    write_scenes(directory / "train", range(16))
    write_scenes(directory / "val", range(100, 120))
    write_scenes(directory / "train" / "new", range(200, 204), labelled=False)
    write_files(directory, {"broken.jpg": b"not a photo"})

    page.goto(f"{server.url}/projects/new/")
    page.get_by_label("Name", exact=True).fill("<b>Route 460</b>")
    expect(page.get_by_role("radio", name="Segmenter")).to_be_checked()
    page.get_by_role("button", name="Create project").click()
    project = int(page.url.split("/")[-3])
    page.set_input_files("#folder", directory)
    expect(page.get_by_role("row", name="broken.jpg")).to_contain_text("not a readable")
    page.get_by_label("As approved").check()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#summary")).to_contain_text("Imported 40 new photos and labels for 36 photos")
    page.get_by_role("link", name="Go to the project").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Route 460</b>")

    annotator = Editor(invite_member(page, server.url, project, "Annotator", new_page(), "annotator"))
    annotator.page.get_by_role("link", name="Start labeling").click()
    annotator.wait_until_ready().wait_until("gusset.state.document.proposalId")
    first_photo_id = annotator.photo["id"]
    annotator.press("m")
    expect(annotator.page.get_by_label("Pre-fill").locator(":checked")).to_have_text("CAM-K-OD starter")
    annotator.press("m")
    annotator.draw_polygon(3, (5, 5), (125, 5), (125, 125), (5, 125))
    annotator.submit()
    second_photo_id = annotator.wait_until_ready(previous_photo_id=first_photo_id).photo["id"]
    annotator.page.get_by_role("button", name="No corrosion").click()
    annotator.wait_until_ready(previous_photo_id=second_photo_id).page.get_by_role("button", name="Skip").click()
    annotator.wait_until_saved()

    open_project_tab(page, "Review")
    engineer = Editor(page).wait_until_ready()
    assert (engineer.photo["id"], engineer.get_label_at(20, 20)) == (first_photo_id, 3)
    expect(page.get_by_label("Compare with").locator(":checked")).to_have_text("Segmenter starter suggested")
    engineer.press("e")
    engineer.drag((0, 65), (150, 65))
    page.get_by_role("button", name="Save and approve").click()
    engineer.wait_until_ready(previous_photo_id=first_photo_id).press("r")
    page.get_by_label("What needs to change?").fill("There is rust here.")
    page.get_by_role("button", name="Return it").click()
    page.get_by_role("link", name="Go to the project").click()
    annotator.open(annotator.page.url)
    expect(annotator.page.get_by_text("Returned by owner: There is rust here.")).to_be_visible()

    open_project_tab(page, "Models")
    page.get_by_role("button", name="Train now").click()
    expect(page.get_by_role("row", name="Segmenter v1").last).to_contain_text("Published", timeout=600_000)
    assert api("GET", f"projects/{project}/versions/")["results"][0]["reason"].startswith("Better")

    for name in ("Segmenter starter", "Segmenter v1"):
        page.get_by_label(f"Compare {name}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("row", name="mIoU").locator("td:last-child strong")).to_be_visible()

    for title, reader in (("COCO", read_with_pycocotools), ("YOLO", read_with_ultralytics)):
        open_project_tab(page, "Export")
        page.get_by_role("radio", name=title).check()
        page.get_by_role("button", name="Export").click()
        with page.expect_download() as download:
            page.get_by_role("row", name=f"Export ({title.lower()})").get_by_role("link", name="Download").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / title)
        masks = reader(tmp_path / title)
        corrected_mask = masks[api("GET", f"photos/{first_photo_id}/")["name"]]
        assert len(masks) == 37
        assert corrected_mask[15, 65] == 3
        assert corrected_mask[65, 65] == 0
