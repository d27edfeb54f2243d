"""Import and export of all photos; the PDF report; ten times the photos; video; outline repair."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ImageOps

from annotations.formats.image_io import decode_image
from annotations.geometry.repair import create_polygon, repair_polygons
from benchmarks import label_studio
from benchmarks.common import create_parser, create_scratch_directory, measure_command, print_metrics, time_call
from tests.support.client import Client
from tests.support.geometry import SIZE, generate_looping_points
from tests.support.media_files import encode_video
from tests.support.server import Server
from tests.support.synthetic import write_scenes

VAL_COPY_COUNTS = (2, 20)
VIDEO_SIZE = (1920, 1080)
VIDEO_FRAME_RATE = 30
VIDEO_DURATIONS_SECONDS = (5, 20)
VIDEO_BIT_RATE = "30M"
PAN_PIXELS_PER_FRAME = 16


def write_val_copies(data_directory: Path, output_directory: Path, copy_count: int) -> Path:
    """A different trailer makes each copy a distinct photo."""
    for index in range(copy_count):
        directory = shutil.copytree(
            data_directory / "val", output_directory / str(index), copy_function=shutil.copyfile
        )
        directory.chmod(0o755)
        for path in directory.glob("*.jpeg"):
            path.write_bytes(path.read_bytes() + index.to_bytes(2))
    return output_directory


def generate_pan(data_directory: Path) -> Iterator[np.ndarray]:
    """Yield the (h, w, 3) frames of a pass along the val photos, laid side by side."""
    paths = sorted((data_directory / "val").glob("*.jpeg"))
    images = (np.asarray(ImageOps.fit(decode_image(path.read_bytes()), VIDEO_SIZE)) for path in paths)
    for pair in itertools.pairwise(images):
        strip = np.hstack(pair)
        for offset in range(0, VIDEO_SIZE[0], PAN_PIXELS_PER_FRAME):
            yield np.ascontiguousarray(strip[:, offset : offset + VIDEO_SIZE[0]])


def time_gusset_api(data_directory: Path, scratch_directory: Path) -> dict[str, float]:
    upload_directory = scratch_directory / "upload"
    shutil.make_archive(str(upload_directory / "all"), "zip", data_directory)
    server = Server(scratch_directory / "server")
    try:
        client = Client(server.start("--web-only").url, server.setup_link)
        worker = server.spawn("worker", "--queue", "cpu")  # Label Studio does not pre-fill either.
        for name in ("Warm-up", "All"):
            client("POST", "projects/", {"name": name})
        client.import_dataset(1, write_scenes(scratch_directory / "warm-up", [0]))

        def download_export() -> bytes:
            job = client.wait_for_job(client("POST", "projects/2/exports/", {"format": "coco"}))
            return client.request("GET", f"jobs/{job['id']}/file/").content

        import_seconds, _ = time_call(lambda: client.import_dataset(2, upload_directory, labels="approved"))
        export_seconds, _ = time_call(download_export)
        worker.kill()
    finally:
        server.stop()
    return {"import": import_seconds, "export": export_seconds}


def time_label_studio_api(data_directory: Path, scratch_directory: Path, executable: Path) -> dict[str, float]:
    with label_studio.run_server(executable, scratch_directory) as studio:
        label_files = sorted(data_directory.glob("*/*.json"))
        studio.create_project(label_files[:1], "annotations")
        import_seconds, project_id = time_call(lambda: studio.create_project(label_files, "annotations"))
        url = f"/api/projects/{project_id}/export?exportType=COCO_WITH_IMAGES"
        return {"import": import_seconds, "export": time_call(lambda: studio.fetch(url))[0]}


def compare_with_label_studio(data_directory: Path, scratch_directory: Path, executable: Path) -> None:
    """Both through the API of a running server, uploads and downloads included."""
    gusset_seconds = time_gusset_api(data_directory, scratch_directory)
    for name, peer_seconds in time_label_studio_api(data_directory, scratch_directory, executable).items():
        speedup = peer_seconds / gusset_seconds[name]
        print_metrics(f"{name} over the API", gusset=gusset_seconds[name], label_studio=peer_seconds, speedup=speedup)


def measure_import_and_export(server: Server, input_directory: Path, project_name: str) -> None:
    project = ("--project", project_name)
    print_metrics(f"import {project_name}", **measure_command(server, "import", input_directory, *project, "--approve"))
    export_metrics = measure_command(server, "export", *project, "--format", "coco", "--out", project_name)
    print_metrics(f"export {project_name}", **export_metrics)


def measure_commands(server: Server, data_directory: Path, scratch_directory: Path) -> None:
    measure_import_and_export(server, data_directory, "all")
    metrics = measure_command(server, "report", "--project", "all", "--format", "pdf", "--out", "all.pdf")
    print_metrics("report all", **metrics, file_megabytes=(server.directory / "all.pdf").stat().st_size / 1e6)
    for copy_count in VAL_COPY_COUNTS:
        name = f"val-x{copy_count}"
        measure_import_and_export(server, write_val_copies(data_directory, scratch_directory / name, copy_count), name)


def measure_video(server: Server, data_directory: Path, scratch_directory: Path) -> None:
    for duration in VIDEO_DURATIONS_SECONDS:
        path = scratch_directory / f"{duration}.mp4"
        frames = itertools.islice(generate_pan(data_directory), duration * VIDEO_FRAME_RATE)
        options = {"crf": "10", "maxrate": VIDEO_BIT_RATE, "bufsize": VIDEO_BIT_RATE, "coder": "cabac"}
        path.write_bytes(encode_video(frames, frame_rate=VIDEO_FRAME_RATE, **options))
        metrics = measure_command(server, "import", path, "--project", path.name)
        print_metrics(f"import {duration} s of 1080p video", **metrics, speedup=duration / metrics["seconds"])


def measure_repair() -> None:
    polygon = create_polygon(generate_looping_points())
    print_metrics("repair 1,200 looping vertices", seconds=time_call(lambda: repair_polygons([polygon], SIZE))[0])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--label-studio", type=Path, help="its executable")
    arguments = parser.parse_args()
    data_directory = arguments.data.resolve()
    with create_scratch_directory() as scratch_directory:
        if arguments.label_studio:
            compare_with_label_studio(data_directory, scratch_directory, arguments.label_studio)
        server = Server(scratch_directory / "commands")
        server.run("models", "--project", "none")  # Creates the database.
        measure_commands(server, data_directory, scratch_directory)
        measure_video(server, data_directory, scratch_directory)
    measure_repair()


if __name__ == "__main__":
    main()
