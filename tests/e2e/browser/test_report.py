import csv

from playwright.sync_api import expect

from tests.support.synthetic import write_scenes


def test_approved_photo_reaches_report(page, server, api, make_project, tmp_path):
    project = make_project(write_scenes(tmp_path, [0], labelled=False))
    home = f"{server.url}/projects/{project}"
    (photo,) = api("GET", f"projects/{project}/photos/")["results"]
    severe_region = {"label": 3, "polygons": [[[[0, 0], [320, 0], [320, 240], [0, 240]]]]}
    api("POST", f"photos/{photo['id']}/annotations/", {"regions": [severe_region]})

    page.goto(f"{home}/photos/")
    page.get_by_label("Select 0.jpg").check()
    page.get_by_role("button", name="Tag", exact=True).click()
    for field, value in {"structure": "Bridge 12", "inspection": "2024-05-12", "element": "162 gusset plate"}.items():
        page.locator(f"#new-{field}").fill(value)
    page.get_by_role("button", name="Tag photos").click()
    page.get_by_role("link", name="Report").click()
    page.get_by_label("Structure").select_option("Bridge 12")
    page.wait_for_url("**structure=Bridge*")
    page.get_by_label("Inspection").select_option("2024-05-12")
    page.get_by_role("link", name="Enter quantities").click()
    form = page.get_by_role("group", name="162 gusset plate")
    for field, value in {"Total": 8, "CS1": 5, "CS2": 1, "CS3": 0, "CS4": 1}.items():
        form.get_by_label(field).fill(str(value))
    page.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_contain_text("add up to 7, not to 8")
    form.get_by_label("CS3").fill("1")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Back to the report").click()
    expect(page.get_by_role("row", name="162 gusset plate")).to_contain_text("8 each")
    expect(page.get_by_role("heading", name="Severe findings (1)")).to_be_visible()
    with page.expect_download() as table:
        page.get_by_role("link", name="CSV").click()
    (row,) = csv.DictReader(table.value.path().read_text("utf-8-sig").splitlines())
    assert (round(float(row["severe_percent"])), row["drawn_by"], row["approved_by"]) == (25, "owner", "owner")
    page.get_by_role("button", name="Make the PDF").click()
    with page.expect_download() as pdf:
        page.get_by_role("link", name="Download").click()
    assert pdf.value.path().read_bytes().startswith(b"%PDF")
