"""The same directory of edge cases, through the browser, the API and the command line."""

import pytest
from playwright.sync_api import expect

from tests.support.edge_cases import (
    EXPECTED_ERRORS,
    MAPPING,
    UNUSUAL_NAME,
    build_edge_case_dataset,
    check_export,
    check_import,
)
from tests.support.releases import read_files
from tests.support.synthetic import write_files
from tests.support.transfers import read_zip

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def edge_cases(tmp_path_factory):
    files, expected_photos = build_edge_case_dataset()
    return write_files(tmp_path_factory.mktemp("inspection"), files), expected_photos


@pytest.fixture
def project_id(api, request):
    project = api("POST", "projects/", {"name": request.node.name})["id"]
    yield project
    api("POST", f"projects/{project}/photos/bulk/", {"action": "remove", "filter": {}})  # Avoids pre-filling them.


def test_edge_cases_in_browser(page, server, api, project_id, edge_cases):
    directory, expected_photos = edge_cases
    page.goto(f"{server.url}/projects/{project_id}/import/")
    page.set_input_files("#folder", directory)
    page.get_by_label("rust").select_option(label="Poor")
    page.get_by_role("button", name="Continue").click()
    for name, cause in EXPECTED_ERRORS.items():
        expect(page.get_by_role("row").filter(has_text=f"/{name}")).to_contain_text(cause)
    assert api("GET", f"projects/{project_id}/photos/")["count"] == 0
    page.get_by_label("As approved").check()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#summary")).to_contain_text("Imported")
    check_import(api("GET", f"projects/{project_id}/jobs/?kind=import")["results"][0]["result"], expected_photos)
    page.goto(f"{server.url}/projects/{project_id}/photos/?name=pier")
    expect(page.get_by_role("link", name=f"{UNUSUAL_NAME}.JPG").first).to_be_visible()
    page.goto(f"{server.url}/projects/{project_id}/export/")
    page.get_by_role("radio", name="Masks").check()
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    check_export(read_zip(download.value.path().read_bytes()), expected_photos)


def test_edge_cases_over_api(page, server, api, project_id, edge_cases):
    directory, expected_photos = edge_cases
    check_import(
        api.import_dataset(project_id, directory, labels="approved", mapping=MAPPING)["result"], expected_photos
    )
    repeated_result = api.import_dataset(project_id, directory, labels="approved", mapping=MAPPING)["result"]
    assert (repeated_result["photos"], repeated_result["labelled"]) == (0, 0)
    job = api.wait_for_job(api("POST", f"projects/{project_id}/exports/", {"format": "masks"}))
    check_export(read_zip(page.request.get(f"{server.url}/api/v1/jobs/{job['id']}/file/").body()), expected_photos)


def test_edge_cases_on_command_line(server, project_id, edge_cases, request, tmp_path):
    directory, expected_photos = edge_cases
    project = ("--project", request.node.name)
    assert '--map "rust=LABEL"' in server.run("import", directory, *project).stderr
    check_import(
        server.run_json_command("import", directory, *project, "--approve", "--map", "rust=Poor"), expected_photos
    )
    server.run_json_command("export", *project, "--format", "masks", "--out", tmp_path / "out")
    check_export(read_files(tmp_path / "out"), expected_photos)
