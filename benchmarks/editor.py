"""The editor's speed in Chromium, against Label Studio's on the same photos and polygons."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Page

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import deserialize_regions
from benchmarks import label_studio
from benchmarks.common import (
    create_parser,
    create_scratch_directory,
    open_browser_page,
    print_metrics,
    start_gusset_session,
    time_call,
)
from ml_worker.evaluation.scores import GRID
from ml_worker.interactive.simulator import choose_next_click
from tests.support.browser import Api, Editor
from tests.support.server import wait_until
from tests.support.synthetic import (
    NAMES,
    build_labelme_document,
    encode_image,
    generate_blob,
    generate_scene,
    write_files,
)

STRESS_PHOTO_SIZE = (8000, 6000)
STRESS_POLYGON_COUNT = 2000
RING_VERTEX_COUNT = 6000
RING_CENTER = np.array([4000, 3000])
RING_RADIUS = 900
PHOTOS_PER_SET = 9
MAX_TYPICAL_WIDTH = 2048
MIN_LARGE_PIXEL_COUNT = 15e6
SUBMIT_DELAY_SECONDS = 1.5  # Before each submission. Both tools may prefetch in this time.
CLICKS_PER_PHOTO = 10

# Resolves to the milliseconds from the next `type` event until IDENTITY has changed and that frame is painted.
LATENCY_SCRIPT = """(type) => {
    window.elapsed = new Promise((resolve, reject) => addEventListener(type, ({ timeStamp }) => {
        setTimeout(() => reject(new Error("nothing changed")), 30000);
        const before = (IDENTITY);
        const check = () => (IDENTITY) && (IDENTITY) !== before ? painted() : requestAnimationFrame(check);
        // A message posted from a frame callback is handled once that frame has been rendered.
        const channel = new MessageChannel(), painted = () => channel.port2.postMessage(0);
        channel.port1.onmessage = () => resolve(performance.now() - timeStamp);
        requestAnimationFrame(check);
    }, { capture: true, once: true }));
}"""
GUSSET_PHOTO = "gusset.state.workspace?.photo.id"
GUSSET_DOCUMENT = "gusset.state.document"
STUDIO_PHOTO = """window.Htx?.annotationStore.selected?.names.get('image')?.currentImageEntity?.imageLoaded
    && Konva.stages.at(-1)?.find('Line').length >= Htx.annotationStore.selected.regions.length
    && Htx.annotationStore.selected.regions.length && Htx.task.id"""
FRAME_TIMER_SCRIPT = """() => {
    window.frames_ = [];
    const log = window.frames_;
    const tick = (now) => { log.push(now); if (window.frames_ === log) requestAnimationFrame(tick); };
    requestAnimationFrame(tick);
}"""


def measure_latency(page: Page, event: str, identity: str, action: Callable[[], Any]) -> float:
    page.evaluate(LATENCY_SCRIPT.replace("IDENTITY", identity), event)
    action()
    return page.evaluate("window.elapsed")


def measure_submit_latencies(page: Page, identity: str) -> list[float]:
    latencies = []
    for _ in range(PHOTOS_PER_SET - 1):
        page.wait_for_timeout(SUBMIT_DELAY_SECONDS * 1000)
        latencies.append(measure_latency(page, "keydown", identity, lambda: page.keyboard.press("Control+Enter")))
    return latencies


def measure_frame_times(page: Page, action: Callable[[], Any]) -> dict[str, float]:
    page.evaluate(FRAME_TIMER_SCRIPT)
    action()
    frames = np.diff(page.evaluate("() => { const log = window.frames_; window.frames_ = null; return log; }"))
    return {"median": round(float(np.median(frames)), 1), "p95": round(float(np.percentile(frames, 95)), 1)}


def zoom_in_then_out(page: Page, step_count: int) -> None:
    page.mouse.move(600, 400)
    for direction in (-1, 1):
        for _ in range(step_count):
            page.mouse.wheel(0, direction * 60)
            page.wait_for_timeout(30)


def drag_arc(page: Page, x: float, y: float, step_count: int = 120) -> None:
    page.mouse.move(x, y)
    page.mouse.down()
    for angle in np.linspace(0, 5, step_count):
        page.mouse.move(x + 70 * np.sin(angle), y + 70 * (1 - np.cos(angle)))
    page.mouse.up()


def measure_tab_megabytes() -> float:
    """Return the proportional set size of the largest renderer process."""
    processes = psutil.Process().children(recursive=True)
    renderers = [process for process in processes if "--type=renderer" in " ".join(process.cmdline())]
    return max(renderer.memory_full_info().pss for renderer in renderers) / 2**20


def write_stress_photo(directory: Path) -> Path:
    """Write a large photo with many small polygons around one ring with many vertices."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, RING_VERTEX_COUNT, endpoint=False)
    radii = RING_RADIUS + 40 * np.sin(60 * angles)
    ring = RING_CENTER + np.stack([np.cos(angles), np.sin(angles)], 1) * radii[:, None]
    centers = np.stack(np.meshgrid(np.arange(80, 7950, 145), np.arange(80, 5950, 140)), -1).reshape(-1, 2)
    centers = centers[np.hypot(*(centers - RING_CENTER).T) > RING_RADIUS + 130][:STRESS_POLYGON_COUNT]
    shapes = [("Poor", ring.round(2).tolist())] + [
        (NAMES[index % 3 + 1], generate_blob(rng, center, 55, 20).tolist()) for index, center in enumerate(centers)
    ]
    assert len(shapes) == STRESS_POLYGON_COUNT + 1
    photo = encode_image(generate_scene(0, (2000, 1500))[0].resize(STRESS_PHOTO_SIZE), quality=90)
    labels = build_labelme_document("stress.jpg", STRESS_PHOTO_SIZE, shapes)
    return write_files(directory, {"stress.jpg": photo, "stress.json": labels})


def copy_photo_sets(data_directory: Path, output_directory: Path) -> dict[str, Path]:
    """Copy typical val photos and the largest photos, with their labels, to one directory per set."""
    documents = {path: json.loads(path.read_bytes()) for path in sorted(data_directory.glob("*/*.json"))}
    typical_paths = [
        path
        for path, document in documents.items()
        if path.parent.name == "val" and document["imageWidth"] <= MAX_TYPICAL_WIDTH
    ]
    large_paths = [
        path
        for path, document in documents.items()
        if document["imageWidth"] * document["imageHeight"] > MIN_LARGE_PIXEL_COUNT and not document["imageData"]
    ]
    large_paths.sort(key=lambda path: -documents[path]["imageWidth"])
    paths_by_set = {"typical": typical_paths, "18 MP": large_paths}
    for name, label_paths in paths_by_set.items():
        (output_directory / name).mkdir()
        for label_path in label_paths[:PHOTOS_PER_SET]:
            for path in (label_path, label_path.with_name(documents[label_path]["imagePath"])):
                shutil.copy(path, output_directory / name)
    return {name: output_directory / name for name in paths_by_set}


def create_gusset_project(api: Api, directory: Path, labels: str) -> int:
    project = api("POST", "projects/", {"name": f"{directory.name} {labels}"})["id"]
    api.import_dataset(project, directory, labels=labels)
    wait_until(lambda: api.is_idle(project), 600)
    return project


def measure_click_latencies(editor: Editor, api: Api, project: int, url: str) -> list[float]:
    """The simulated annotator's clicks, on each photo's pre-fill."""
    latencies = []
    for photo in api("GET", f"projects/{project}/photos/")["results"]:
        editor.open(f"{url}/photos/{photo['id']}/edit/").wait_until("gusset.smart.isReady")
        size = photo["width"], photo["height"]
        ground_truth = rasterize_regions(deserialize_regions(editor.regions), size, GRID)
        editor.page.get_by_label("Pre-fill").select_option(label="Segmenter starter")
        for _ in range(CLICKS_PER_PHOTO):
            row, column, label = choose_next_click(
                ground_truth, rasterize_regions(deserialize_regions(editor.regions), size, GRID)
            ) or (
                0,
                0,
                0,
            )
            editor.press(str(label))
            editor.page.mouse.move(
                *editor.get_screen_point((column + 0.5) / GRID[0] * size[0], (row + 0.5) / GRID[1] * size[1])
            )
            editor.page.wait_for_timeout(100)
            editor.page.mouse.down()
            latencies.append(measure_latency(editor.page, "pointerup", GUSSET_DOCUMENT, editor.page.mouse.up))
    return latencies


def measure_gusset(directory: Path, photo_sets: dict[str, Path], stress_directory: Path) -> dict[str, float]:
    results = {}
    with start_gusset_session(directory) as (server, page, api):
        editor = Editor(page)
        for name, photos in photo_sets.items():
            editor.open(f"{server.url}/projects/{create_gusset_project(api, photos, 'ignored')}/annotate/")
            results[name] = float(np.median(measure_submit_latencies(page, GUSSET_PHOTO)))
        review_project = create_gusset_project(api, photo_sets["typical"], "review")
        clicks = measure_click_latencies(editor, api, review_project, server.url)
        print_metrics(
            "click to repaint, ms",
            clicks=len(clicks),
            median=float(np.median(clicks)),
            p95=float(np.percentile(clicks, 95)),
        )
        editor.open(f"{server.url}/projects/{create_gusset_project(api, photo_sets['18 MP'], 'review')}/review/")
        print_metrics(
            "approve to next photo, 18 MP, ms", median=float(np.median(measure_submit_latencies(page, GUSSET_PHOTO)))
        )

        photo = api("GET", f"projects/{create_gusset_project(api, stress_directory, 'review')}/photos/")["results"][0][
            "id"
        ]
        page.close()
        editor = Editor(page := api.context.new_page())
        results["open"] = time_call(lambda: editor.open(f"{server.url}/photos/{photo}/edit/"))[0] * 1000
        editor.press("v")
        frames = {"zoom": measure_frame_times(page, lambda: zoom_in_then_out(page, 30))}
        editor.press("f", "+", "+")
        frames["pan"] = measure_frame_times(page, lambda: drag_arc(page, 300, 200))
        editor.click(*RING_CENTER.tolist())
        frames["drag"] = measure_frame_times(
            page, lambda: drag_arc(page, *editor.get_screen_point(RING_CENTER[0] + RING_RADIUS, RING_CENTER[1]))
        )
        assert page.evaluate("gusset.state.history.canUndo"), "the drag moved no vertex"
        print_metrics("Gusset, stress photo, frame ms", **frames, tab_megabytes=measure_tab_megabytes())
    return results


def measure_studio(
    command: Path, directory: Path, photo_sets: dict[str, Path], stress_directory: Path
) -> dict[str, float]:
    results = {}
    with label_studio.run_server(command, directory) as studio, open_browser_page() as page:
        studio.sign_in(page)

        def open_queue(files: Sequence[Path]) -> float:
            project = studio.create_project(files, "predictions")
            start_time = time.perf_counter()
            page.goto(f"{studio.url}/projects/{project}/data?labeling=1")
            Editor(page).wait_until(STUDIO_PHOTO, 600)
            Editor(page).wait_for_frame()
            return (time.perf_counter() - start_time) * 1000

        for name, photos in photo_sets.items():
            open_queue(sorted(photos.glob("*.json")))
            results[name] = float(np.median(measure_submit_latencies(page, STUDIO_PHOTO)))
        results["open"] = open_queue([stress_directory / "stress.json"])
        page.keyboard.down("Control")
        print_metrics(
            "Label Studio, stress photo, frame ms",
            zoom=measure_frame_times(page, lambda: zoom_in_then_out(page, 5)),
            tab_megabytes=measure_tab_megabytes(),
        )
    return results


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--label-studio", type=Path, help="its command, from an environment of its own")
    arguments = parser.parse_args()
    with create_scratch_directory() as directory:
        photo_sets = copy_photo_sets(arguments.data, directory)
        stress_directory = write_stress_photo(directory / "stress")
        gusset_results = measure_gusset(directory, photo_sets, stress_directory)
        studio_results = (
            measure_studio(arguments.label_studio, directory, photo_sets, stress_directory)
            if arguments.label_studio
            else {}
        )
    for key, name in (
        ("typical", "submit to next photo"),
        ("18 MP", "submit to next photo, 18 MP"),
        ("open", "open the stress photo"),
    ):
        peer = (
            {"label_studio": studio_results[key], "times_faster": studio_results[key] / gusset_results[key]}
            if studio_results
            else {}
        )
        print_metrics(f"{name}, ms", gusset=gusset_results[key], **peer)


if __name__ == "__main__":
    main()
