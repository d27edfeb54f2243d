"""Each feature through the command line, the API and the browser, small and large, on synthetic photos."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.common import (
    create_parser,
    create_scratch_directory,
    measure_command,
    open_browser_page,
    print_metrics,
    time_call,
)
from tests.support.browser import sign_in
from tests.support.client import Client
from tests.support.server import Server
from tests.support.synthetic import write_scenes

FILE_COUNTS = (50, 2000)
ROW_COUNTS = (1000, 100_000)
STATISTICS_REFRESH_SECONDS = 15
SCENE_COUNT = 50
PAGES = ("", "photos/", "photos/?sort=-share", "photos/?name=77", "photos/?page=9", "queue/", "reports/", "models/")
MORE_PAGES = ("export/", "jobs/", "activity/", "label-audit/", "settings/")
API_PATHS = ("", "photos/", "queue/", "versions/", "jobs/", "activity/", "report/?structure=Bridge+1", "report/")
MODEL_COMMANDS = {
    "predict": "predict photos --out masks",
    "evaluate": "evaluate photos",
    "queue": "queue --project Unlabelled",
    "train": "train --project Command",
    "compare": "compare --project Command",
    "audit": "audit --project Command",
    "doctor": "doctor",
}


def time_calls(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    return {name: time_call(call)[0] for name, call in calls.items()}


@contextmanager
def run_server(server: Server) -> Iterator[tuple[Page, Client]]:
    """Start no pre-fill worker, which would use every core."""
    server.start("--web-only")
    processes = [server.spawn("worker", "--queue", "cpu"), server.spawn("scheduler")]
    try:
        with open_browser_page() as page:
            api = Client(server.url, server.setup_link)
            sign_in(page, server.url, "owner")
            yield page, api
    finally:
        for process in processes:
            process.kill()
        server.stop()


def write_photos(directory: Path, count: int) -> Path:
    """A trailing number makes each copy of a scene a photo of its own."""
    first_directory = write_scenes(directory / "0", range(7000, 7000 + SCENE_COUNT), size=(1600, 1200))
    for number in range(1, count // SCENE_COUNT):
        for photo in shutil.copytree(first_directory, directory / str(number)).glob("*.jpg"):
            photo.write_bytes(photo.read_bytes() + number.to_bytes(2) + b"\xff\xd9")
    return directory


def time_commands(server: Server, command_lines: dict[str, str]) -> dict[str, float]:
    return {name: measure_command(server, *line.split())["seconds"] for name, line in command_lines.items()}


def measure_with_files(directory: Path, count: int) -> None:
    server = Server(directory)
    photos = write_photos(directory / "photos", count)
    command_lines = {"import": "import photos --project Command --approve"}
    command_lines |= {
        name: f"export --project Command --format {name} --out {name}" for name in ("coco", "yolo", "labelme")
    }
    command_lines |= {"mask_export": "export --project Command --format masks --out mask-export"}
    command_lines |= {name: f"report --project Command --format {name} --out report.{name}" for name in ("pdf", "csv")}
    server.run("models", "--project", "none")  # Creates the database.
    times = time_commands(server, command_lines | {"backup": "backup backup"})
    times |= time_commands(Server(directory / "restored"), {"restore": "restore ../backup"})
    print_metrics(f"commands, {count:,} photos, seconds", **times)
    if count == SCENE_COUNT:
        server.run_json_command("import", photos, "--project", "Unlabelled", "--photos-only")
        print_metrics(f"commands that run models, {count:,} photos, seconds", **time_commands(server, MODEL_COMMANDS))
    server = Server(directory / "served")
    with run_server(server) as (page, api):
        for name in ("API", "Browser"):
            api("POST", "projects/", {"name": name})
        (upload := directory / "upload").mkdir()
        shutil.make_archive(str(upload / "photos"), "zip", photos)

        def download(path: str, **options: str) -> None:
            job = api.wait_for_job(api("POST", f"projects/1/{path}/", options))
            _fetch_path(api, f"jobs/{job['id']}/file/")

        calls: dict[str, Callable[[], Any]] = {
            "import": partial(api.import_dataset, 1, upload, labels="approved"),
            "coco": partial(download, "exports", format="coco"),
            "pdf": partial(download, "report"),
        }
        print_metrics(f"API, {count:,} photos, seconds", **time_calls(calls))
        print_metrics(
            f"browser, {count:,} photos, seconds",
            **time_calls(_build_browser_steps(page, f"{server.url}/projects/2", photos)),
        )


def _run_bulk_action(api: Client, request: dict[str, Any]) -> None:
    if job_id := api("POST", "projects/1/photos/bulk/", request).get("job"):
        api.wait_for_job({"id": job_id})


def _fetch_path(api: Client, path: str) -> None:
    api.request("GET", path).raise_for_status()


def _build_browser_steps(page: Page, project: str, photos: Path) -> dict[str, Callable[[], Any]]:
    def upload_files() -> None:
        page.goto(f"{project}/import/")
        page.set_input_files("#folder", photos)
        page.get_by_label("As approved").check()

    def start_import() -> None:
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="Go to the project").wait_for()

    def download(path: str, button: str) -> None:
        page.goto(f"{project}/{path}/")
        page.get_by_role("button", name=button).click()
        with page.expect_download() as download_event:
            page.get_by_role("link", name="Download").click()
        download_event.value.path()

    return {
        "upload_and_preview": upload_files,
        "import": start_import,
        "coco": partial(download, "export", "Export"),
        "pdf": partial(download, "reports", "Make the PDF"),
    }


def measure_with_rows(directory: Path, count: int) -> None:
    """The photos have no files, so pages are timed until they are laid out."""
    server = Server(directory)
    with run_server(server) as (page, api):
        api("POST", "projects/", {"name": "Rows"})
        server.seed_project("Rows", count)
        time.sleep(STATISTICS_REFRESH_SECONDS)
        page.route("**/api/v1/photos/**", lambda route: route.abort())
        pages = f"{server.url}/projects/1/"
        visits = {f"/{path}": partial(page.goto, pages + path) for path in (*PAGES, *MORE_PAGES)}
        print_metrics(f"pages, {count:,} photos, seconds", **time_calls(dict(visits)))
        calls: dict[str, Callable[[], Any]] = {
            f"/{path}": partial(_fetch_path, api, f"projects/1/{path}") for path in API_PATHS
        }
        for action, fields in {"tag": {"element": "107"}, "assign": {}, "remove": {}}.items():
            request = {"action": action, "filter": {"structure": "Bridge 1"}, **fields}
            calls[f"{action} a structure"] = partial(_run_bulk_action, api, request)
        request = {"action": "approve-suggestions", "filter": {"structure": "Bridge 3"}}
        calls["approve a structure"] = partial(_run_bulk_action, api, request)
        print_metrics(f"API, {count:,} photos, seconds", **time_calls(calls))


def main() -> None:
    parser = create_parser(__doc__, data=False)
    parser.add_argument("--only", choices=("files", "rows"))
    only = parser.parse_args().only
    for name, measure, counts in (("files", measure_with_files, FILE_COUNTS), ("rows", measure_with_rows, ROW_COUNTS)):
        for count in counts if only in (None, name) else ():
            with create_scratch_directory() as directory:
                measure(directory, count)


if __name__ == "__main__":
    main()
