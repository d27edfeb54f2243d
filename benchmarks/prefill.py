"""Pre-fill speed against YOLOv8m-seg, retraining time, rescoring 10,000 photos, and scaling to a second worker."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import (
    create_parser,
    create_scratch_directory,
    measure_command,
    print_metrics,
    reuse_features,
    time_call,
)
from ml_worker.features.encoding import EMBEDDING_SIZE, find_encoder
from ml_worker.inference.standalone import create_image_source
from ml_worker.models.yolov8 import library  # noqa: F401  Keeps Ultralytics offline.
from ml_worker.parallel import parallel_map
from ml_worker.pretrained.experiments import PRETRAINED_DIRECTORY, iterate_labeled_photos, load_model, read_examples
from tests.support.server import Server, wait_until

RESCORED_PHOTO_COUNTS = (200, 10_000)
YOLO_IMAGE_SIZE = 640
WARM_UP_PHOTO_COUNT = 12  # After these, every worker has loaded its models.
BACKLOG_TIMEOUT_SECONDS = 600


def measure_seconds(function: Callable[[], object]) -> np.ndarray:
    """Return the wall-clock seconds and the CPU seconds of one call."""
    cpu_start = time.process_time()
    wall_seconds, _ = time_call(function)
    return np.array([wall_seconds, time.process_time() - cpu_start])


def measure_speed(data_directory: Path, scratch_directory: Path, cache_directory: Path) -> None:
    """From files to polygons. YOLO's weights are random, so it detects nothing and computes no masks."""
    from ultralytics import YOLO

    photos = list(iterate_labeled_photos(data_directory / "val"))
    segmenter = load_model("segmenter")
    segmenter.predict(create_image_source(photos[0]))
    seconds = measure_seconds(lambda: list(parallel_map(segmenter.predict, map(create_image_source, photos))))
    print_metrics("Gusset's segmenter", photos_per_second=len(photos) / seconds[0], cpu_seconds=seconds[1])

    def measure_peer(runtime_name: str, model: YOLO) -> None:
        def predict_polygons(path: str) -> object:
            (result,) = model.predict(data_directory / "val" / path, imgsz=YOLO_IMAGE_SIZE, verbose=False)
            return result.masks and result.masks.xy

        predict_polygons(photos[0].path)
        torch.set_num_threads(len(os.sched_getaffinity(0)))  # Ultralytics leaves one core unused.
        peer_seconds = measure_seconds(lambda: [predict_polygons(photo.path) for photo in photos])
        speedup, cpu_speedup = (peer_seconds / seconds).tolist()
        print_metrics(
            f"YOLOv8m-seg on {runtime_name}",
            photos_per_second=len(photos) / peer_seconds[0],
            gusset_speedup=speedup,
            gusset_speedup_by_cpu_time=cpu_speedup,
        )

    with chdir(scratch_directory):
        peer = YOLO("yolov8m-seg.yaml")
        measure_peer("PyTorch", peer)
        measure_peer("ONNX Runtime", YOLO(peer.export(format="onnx", dynamic=True, simplify=False), task="segment"))


def cache_features(data_directory: Path, cache_directory: Path) -> list[Path]:
    """Compute the pretrained encoder's features of train and val, and return their files."""
    encoder = find_encoder(PRETRAINED_DIRECTORY / "segmenter")
    for split in ("train", "val"):
        examples = read_examples(data_directory / split, cache_directory)
        for _ in parallel_map(lambda example: example.image_source.get_features(encoder), examples):
            pass
    return sorted(cache_directory.glob(f"*.{encoder.key}.safetensors"))


def measure_retraining(data_directory: Path, scratch_directory: Path, cache_directory: Path) -> None:
    cache_features(data_directory, cache_directory)
    server = Server(scratch_directory / "retraining")
    server.run_json_command("import", data_directory, "--project", "All", "--approve")
    reuse_features(cache_directory, server)
    print_metrics("gusset train, with stored features", **measure_command(server, "train", "--project", "All"))


def connect_database(server: Server) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(server.directory / "data/db/gusset.sqlite3"))


def measure_rescoring(data_directory: Path, scratch_directory: Path, cache_directory: Path) -> None:
    """Seed many photos, each with a link to the features of a real one."""
    feature_paths = cache_features(data_directory, cache_directory)
    photo_path = next((data_directory / "val").glob("*.jpeg"))
    for photo_count in RESCORED_PHOTO_COUNTS:
        server = Server(scratch_directory / f"rescoring-{photo_count}")
        server.run_json_command("import", photo_path, "--project", "Many", "--photos-only")
        server.seed_project("Many", 2 * photo_count)
        with connect_database(server) as database, database:
            database.execute("UPDATE labelling_workitem SET removed_at = '2000-01-01' WHERE photo_id = 1")
            query = "SELECT id, sha256 FROM photos_photo WHERE id IN (SELECT photo_id FROM labelling_proposal)"
            for photo_id, sha256 in database.execute(query).fetchall():
                embedding = np.random.default_rng(photo_id).normal(size=EMBEDDING_SIZE) / EMBEDDING_SIZE**0.5
                database.execute(
                    "UPDATE labelling_workitem SET scored_version_id = 0, embedding = ? WHERE photo_id = ?",
                    [embedding.astype(np.float16).tobytes(), photo_id],
                )
                reuse_features(cache_directory, server, {sha256: feature_paths[photo_id % len(feature_paths)]})
        metrics = measure_command(server, "queue", "--project", "Many", "--limit", 1)
        print_metrics(f"gusset queue, rescoring {photo_count:,}", **metrics)


def measure_worker_scaling(data_directory: Path, scratch_directory: Path, cache_directory: Path) -> None:
    rates = [
        _measure_throughput(data_directory, Server(scratch_directory / f"workers-{count}", OMP_NUM_THREADS="1"), count)
        for count in (1, 2)
    ]
    print_metrics(
        "photos per second with 1 and 2 workers", rates=np.round(rates, 2).tolist(), speedup=rates[1] / rates[0]
    )


def _measure_throughput(data_directory: Path, server: Server, worker_count: int) -> float:
    def count_rows(table_and_condition: str) -> int:
        with connect_database(server) as database:
            return database.execute(f"SELECT count(*) FROM {table_and_condition}").fetchone()[0]

    def count_pending() -> int:
        return count_rows("labelling_workitem WHERE prefill_signature = ''")

    server.run("models", "--project", "none")  # Creates the database.
    processes = [server.spawn("worker", "--queue", "prefill") for _ in range(worker_count)]
    try:
        for core, process in zip(sorted(os.sched_getaffinity(0)), processes, strict=False):
            os.sched_setaffinity(process.pid, {core})
        wait_until(lambda: count_rows("jobs_worker") == worker_count)
        result = server.run_json_command("import", data_directory / "train", "--project", "Backlog", "--photos-only")
        wait_until(lambda: count_pending() <= result["photos"] - WARM_UP_PHOTO_COUNT)
        pending_count = count_pending()
        seconds, _ = time_call(lambda: wait_until(lambda: not count_pending(), BACKLOG_TIMEOUT_SECONDS))
        return pending_count / seconds
    finally:
        for process in processes:
            process.kill()


PARTS = {
    "speed": measure_speed,
    "retraining": measure_retraining,
    "rescoring": measure_rescoring,
    "workers": measure_worker_scaling,
}


def main() -> None:
    parser = create_parser(__doc__, cache=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, dest="parts")
    arguments = parser.parse_args()
    with create_scratch_directory() as scratch_directory:
        for part in arguments.parts:
            PARTS[part](arguments.data.resolve(), scratch_directory, arguments.cache.resolve())


if __name__ == "__main__":
    main()
