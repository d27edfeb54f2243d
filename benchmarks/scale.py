"""The API and pages at 1,000 and at 100,000 photos, and Label Studio beside them. All on loopback."""

import itertools
import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import label_studio
from benchmarks.common import create_parser, create_scratch_directory, fetch_url, print_metrics, time_call
from tests.support.client import Client
from tests.support.seed_database import generate_regions
from tests.support.server import Server
from tests.support.services import Postgres

PHOTO_COUNTS = (1000, 100_000)
PEER_PHOTO_COUNTS = (1000, 20_000)
REPEAT_COUNT = 30
WARMUP_COUNT = 2
PEER_BATCH_SIZE = 2000
SCHEDULER_STARTUP_SECONDS = 10  # For the scheduler's first refresh of the statistics cache.
REGIONS = generate_regions(np.random.default_rng(0))


def measure_median_ms(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Interleave the calls, and return the median duration of each."""
    rounds = [{name: time_call(call)[0] for name, call in calls.items()} for _ in range(WARMUP_COUNT + REPEAT_COUNT)][
        WARMUP_COUNT:
    ]
    return {name: 1000 * median(durations[name] for durations in rounds) for name in calls}


def measure_gusset(directory: Path, photo_count: int, **environment: str) -> dict[str, float]:
    server = Server(directory, **environment)
    try:
        owner = Client(server.start("--web-only").url, server.setup_link)
        owner("POST", "projects/", {"name": "Scale"})
        server.seed_project("Scale", photo_count)
        scheduler = server.spawn("scheduler")
        time.sleep(SCHEDULER_STARTUP_SECONDS)
        photo = 0
        sequence = itertools.count(1)

        def send_request(path: str, document: Any, method: str = "POST") -> Any:
            """Use the same HTTP client as for Label Studio."""
            return json.loads(
                fetch_url(f"{server.url}/api/v1/{path}", owner.token, json.dumps(document).encode(), method)
            )

        def lease_next() -> None:
            nonlocal photo
            photo = send_request("projects/1/queue/next/", {})["workspaces"][0]["photo"]["id"]

        draft = {"work": {"regions": REGIONS}, "revision": 0, "writer": "tab"}
        calls = {
            "next": lease_next,
            "save_draft": lambda: send_request(f"photos/{photo}/draft/", draft | {"sequence": next(sequence)}, "PUT"),
            "submit": lambda: send_request(f"photos/{photo}/annotations/", {"regions": REGIONS, "revision": 1}),
            "browse": lambda: owner.fetch_page("/projects/1/photos/"),
            "browse_approved": lambda: owner.fetch_page("/projects/1/photos/?state=approved"),
            "dashboard": lambda: owner.fetch_page("/projects/1/"),
        }
        try:
            return measure_median_ms(calls)
        finally:
            scheduler.kill()
    finally:
        server.stop()


def measure_label_studio(command: Path, directory: Path, photo_count: int) -> dict[str, float]:
    shapes = [{"label": "Fair", "points": region["polygons"][0][0]} for region in REGIONS]
    result = label_studio.convert_labelme_to_results({"imageWidth": 1600, "imageHeight": 1200, "shapes": shapes})
    with label_studio.run_server(command, directory) as studio:
        project = studio.call_api("projects", {"title": "Scale", "label_config": label_studio.LABEL_CONFIG})["id"]
        tasks = [{"data": {"image": f"/{n}.jpg"}, "predictions": [{"result": result}]} for n in range(photo_count)]
        for start in range(0, photo_count, PEER_BATCH_SIZE):
            studio.call_api(f"projects/{project}/import", tasks[start : start + PEER_BATCH_SIZE])
        task = 0

        def lease_next() -> None:
            nonlocal task
            task = studio.call_api(f"projects/{project}/next/")["id"]

        return measure_median_ms(
            {
                "next": lease_next,
                "save_draft": lambda: studio.call_api(f"tasks/{task}/drafts", {"result": result}),
                "submit": lambda: studio.call_api(f"tasks/{task}/annotations/", {"result": result}),
            }
        )


def main() -> None:
    parser = create_parser(__doc__, data=False)
    parser.add_argument("--label-studio", type=Path, help="its command")
    parser.add_argument("--postgres", action="store_true", help="on a PostgreSQL server of its own")
    arguments = parser.parse_args()
    with create_scratch_directory() as directory, ExitStack() as services:
        if arguments.postgres:
            Server.database_server = services.enter_context(Postgres()).url
        small, large = (measure_gusset(directory / str(photo_count), photo_count) for photo_count in PHOTO_COUNTS)
        for photo_count, times in zip(PHOTO_COUNTS, (small, large), strict=True):
            print_metrics(f"Gusset at {photo_count:,} photos, ms", **times)
        print_metrics("large over small", **{name: large[name] / small[name] for name in small})
        for photo_count in PEER_PHOTO_COUNTS if arguments.label_studio else ():
            (peer_directory := directory / f"peer-{photo_count}").mkdir()
            peer_times = measure_label_studio(arguments.label_studio, peer_directory, photo_count)
            print_metrics(f"Label Studio at {photo_count:,} tasks, ms", **peer_times)
            print_metrics(
                "its time over Gusset's at 100,000", **{name: peer_times[name] / large[name] for name in peer_times}
            )


if __name__ == "__main__":
    main()
