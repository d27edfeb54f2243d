"""Simulated annotators save every two seconds while a model trains. Every save is read back."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from annotations.geometry.regions import deserialize_regions, has_same_regions
from benchmarks.common import create_parser, create_scratch_directory, print_metrics, time_call
from tests.support.client import Client
from tests.support.seed_database import generate_regions
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.synthetic import write_scenes

SAVE_INTERVAL_SECONDS = 2
SAVES_PER_PHOTO = 10
ANNOTATOR_ROLE = 2
PHOTO_COUNT = 10_000


@dataclass
class AnnotatorLog:
    photo_ids: list[int] = field(default_factory=list)
    save_durations: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    verified_save_count: int = 0


def simulate_annotator(client: Client, index: int, deadline: float) -> AnnotatorLog:
    log = AnnotatorLog()
    rng = np.random.default_rng(index)
    time.sleep(rng.uniform(0, SAVE_INTERVAL_SECONDS))
    while time.monotonic() < deadline:
        try:
            photo = client("POST", "projects/1/queue/next/")["workspaces"][0]["photo"]["id"]
            log.photo_ids.append(photo)
            for sequence in range(1, SAVES_PER_PHOTO + 1):
                next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
                work = {"regions": generate_regions(rng)}
                draft = {"work": work, "revision": 0, "writer": "tab", "sequence": sequence}
                log.save_durations.append(time_call(lambda: client("PUT", f"photos/{photo}/draft/", draft))[0])  # noqa: B023
                log.verified_save_count += (
                    client("GET", f"photos/{photo}/workspace/")["draft"]["work"]["regions"] == work["regions"]
                )
                time.sleep(max(0, next_save_time - time.monotonic()))
            stored_regions = client("POST", f"photos/{photo}/annotations/", work | {"writer": "tab"})["regions"]
            assert has_same_regions(*map(deserialize_regions, (stored_regions, work["regions"]))), (
                "stored regions differ from submitted ones"
            )
        except (AssertionError, OSError) as error:
            log.errors.append(str(error))
    return log


def main() -> None:
    parser = create_parser(__doc__, data=False)
    parser.add_argument("--people", dest="annotator_count", type=int, default=10)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--team", action="store_true", help="on PostgreSQL and Redis servers of its own")
    arguments = parser.parse_args()
    with create_scratch_directory() as directory, ExitStack() as services:
        environment = {}
        if arguments.team:
            Server.database_server = services.enter_context(Postgres()).url
            environment["GUSSET_BROKER_URL"] = services.enter_context(Redis()).url
        server = Server(directory, **environment)
        services.callback(server.stop)
        owner = Client(server.start().url, server.setup_link)
        for name in ("Labeling", "Training"):
            owner("POST", "projects/", {"name": name})
        server.seed_project("Labeling", PHOTO_COUNT)
        owner.import_dataset(2, write_scenes(directory / "train", range(8)), labels="approved", split="train")
        annotators = [
            owner.invite_member(1, ANNOTATOR_ROLE, f"annotator{index}") for index in range(arguments.annotator_count)
        ]
        job = owner("POST", "projects/2/trainings/", {"settings": {"epochs": 100_000}})
        deadline = time.monotonic() + 60 * arguments.minutes
        with ThreadPoolExecutor(len(annotators)) as pool:
            logs = list(pool.map(simulate_annotator, annotators, range(len(annotators)), [deadline] * len(annotators)))
        training = owner("GET", f"jobs/{job['id']}/")
    save_durations = np.concatenate([log.save_durations for log in logs])
    lease_counts = Counter(photo for log in logs for photo in log.photo_ids)
    print_metrics(
        f"{len(logs)} annotators for {arguments.minutes:g} minutes",
        saves=len(save_durations),
        read_back=sum(log.verified_save_count for log in logs),
        errors=[error for log in logs for error in log.errors],
        photos=len(lease_counts),
        leased_twice=sum(count > 1 for count in lease_counts.values()),
        save_median_ms=1000 * float(np.median(save_durations)),
        save_p99_ms=1000 * float(np.quantile(save_durations, 0.99)),
        training=f"{training['state']}: {training['message']}",
    )


if __name__ == "__main__":
    main()
