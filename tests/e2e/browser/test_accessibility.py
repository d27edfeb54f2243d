from pathlib import Path

import pytest

from tests.support.browser import Editor
from tests.support.synthetic import write_scenes

AXE_SCRIPT = (Path(__file__).parents[3] / "frontend/node_modules/axe-core/axe.min.js").read_text()
SITE_PATHS = ("", "projects/new/", "account/", "people/")
PROJECT_PATHS = (
    *("", "photos/", "bulk-operations/", "models/", "import/", "export/", "jobs/", "settings/", "queue/", "activity/"),
    *("label-audit/", "reports/?unreviewed=on", "reports/quantities/?structure=B1&inspection=2024-05-12"),
)
MAX_TAB_PRESS_COUNT = 60


def find_violations(page):
    """Run every rule in the light color scheme, and the contrast rule in the dark one too."""
    page.evaluate(AXE_SCRIPT)
    violations = []
    for color_scheme, options in {"light": {}, "dark": {"runOnly": ["color-contrast"]}}.items():
        page.emulate_media(color_scheme=color_scheme)
        for violation in page.evaluate("(options) => axe.run(options)", options)["violations"]:
            violations.append((page.url, color_scheme, violation["id"], violation["nodes"][0]["html"][:120]))
    return violations


@pytest.mark.slow
def test_every_page_passes_axe(page, server, api, make_project, tmp_path):
    write_scenes(tmp_path, [0])
    project = make_project(write_scenes(tmp_path, [1], labelled=False))
    tag_project = make_project(tmp_path, scheme="corrosion-tags")
    photo = api("GET", f"projects/{project}/photos/")["results"][0]["id"]
    api("PATCH", f"photos/{photo}/", {"structure": "B1", "inspection": "2024-05-12", "element": "107"})
    version = api("GET", f"projects/{project}/versions/")["results"][0]["id"]
    violations = []
    for path in (
        *SITE_PATHS,
        *(f"versions/{version}/", f"versions/{version}/explanation/", f"photos/{photo}/"),
        *(f"projects/{project}/{path}" for path in PROJECT_PATHS),
    ):
        page.goto(f"{server.url}/{path}")
        violations += find_violations(page)
    page.goto(f"{server.url}/projects/{tag_project}/annotate/")
    page.locator(".card").first.wait_for()
    violations += find_violations(page)
    for mode in ("annotate", "review"):
        editor = Editor(page).open(f"{server.url}/projects/{project}/{mode}/")
        violations += find_violations(page)
    editor.press("?")
    assert violations + find_violations(page) == []


def test_editor_works_by_keyboard_alone(page, server, api, make_project, tmp_path):
    project = make_project(write_scenes(tmp_path, [0]), labels="proposals")
    editor = Editor(page).open(f"{server.url}/projects/{project}/annotate/")
    photo = editor.photo["id"]
    first_row = editor.page.locator("#region-list button").first
    for _ in range(MAX_TAB_PRESS_COUNT):
        editor.press("Tab")
        if first_row.evaluate("(row) => row === document.activeElement"):
            break
    initial_count = len(editor.regions)
    editor.press("Enter", "Delete", "Enter", "3")
    editor.submit()
    editor.wait_until_saved()
    regions = api("GET", f"photos/{photo}/annotations/")[0]["regions"]
    assert len(regions) == initial_count - 1
    assert max(region["label"] for region in regions) == 3
