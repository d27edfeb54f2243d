"""Fault injection: no acknowledged save is lost, no job stays running, and no work is stored twice."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import redis
from celery import Celery

from annotations.jobs.services import TASK_NAME
from tests.support.drafts import get_saved_draft, save_draft
from tests.support.server import wait_until
from tests.support.synthetic import write_scenes

pytestmark = pytest.mark.slow


@pytest.fixture
def photo(owner, project, tmp_path):
    owner.import_dataset(project, write_scenes(tmp_path / "first", range(3)), labels="approved", split="train")
    wait_until(lambda: owner.is_idle(project))
    return owner("GET", f"projects/{project}/photos/")["results"][0]


@contextmanager
def save_continuously(client, photo):
    """On exit, assert that the last acknowledged save is stored, and that no response was a 500."""
    statuses = {}
    stop = threading.Event()

    def save_until_stopped():
        for sequence in itertools.count(1):
            statuses[sequence] = save_draft(client, photo, sequence)
            if stop.wait(0.1):
                return

    with ThreadPoolExecutor() as pool:
        pool.submit(save_until_stopped)
        try:
            wait_until(lambda: 200 in list(statuses.values()))
            yield statuses
        finally:
            stop.set()
    assert get_saved_draft(client, photo) >= max(sequence for sequence, status in statuses.items() if status == 200)
    assert set(statuses.values()) <= {200, 503}


def start_training(owner, project, family="segmenter", **settings):
    return owner("POST", f"projects/{project}/trainings/", {"family": family, "settings": settings})


def list_trained_versions(owner, project):
    return [row for row in owner("GET", f"projects/{project}/versions/")["results"] if not row["starter"]]


def test_web_process_killed_during_save(stack, owner, photo):
    assert save_draft(owner, photo, 1) == 200
    with ThreadPoolExecutor() as pool:
        interrupted_save = stack.kill_while_writing(
            "web", "labelling_draft", lambda: pool.submit(save_draft, owner, photo, 2)
        )
    stack.start("web").wait_until_healthy()
    assert (interrupted_save.result(), get_saved_draft(owner, photo)) == (None, 1)
    assert (save_draft(owner, photo, 2), get_saved_draft(owner, photo)) == (200, 2)


def test_workers_killed_during_writes(stack, owner, project, tmp_path):
    directory = write_scenes(tmp_path, range(300, 305))

    def interrupt_import():
        import_future = stack.kill_while_writing(
            "worker", "labelling_annotation", lambda: pool.submit(owner.import_dataset, project, directory)
        )
        stack.start("worker")
        return import_future.result()

    with ThreadPoolExecutor() as pool:
        job = stack.kill_while_writing("prefill", "labelling_proposal", interrupt_import)
    photos = owner("GET", f"projects/{project}/photos/")["results"]
    assert "none is running" in owner("GET", f"photos/{photos[0]['id']}/workspace/")["no_prefill"]
    assert save_draft(owner, photos[0], 1) == 200
    stack.start("prefill")
    wait_until(lambda: owner.is_idle(project))
    counts = "SELECT count(*) FROM {} WHERE photo_id = ANY(%s)"
    stored = [
        stack.execute_sql(counts.format(f"labelling_{table}"), [row["id"] for row in photos])[0][0]
        for table in ("annotation", "proposal")
    ]
    assert (job["attempts"], len(photos), stored) == (2, 5, [5, 10])


def test_killed_training_resumes_from_checkpoint(stack, owner, project, photo):
    job = start_training(owner, project, "unet", weights="none", side=64, batch=4, epochs=5000)
    checkpoint = stack.directory / f"trainer/data/scratch/training-{project}-unet/checkpoint.pt"
    wait_until(checkpoint.exists, 300, "a checkpoint")
    stack.kill("trainer")
    stack.start("trainer")
    wait_until(
        lambda: "Resumed from the checkpoint" in owner("GET", f"jobs/{job['id']}/")["log"], 300, "the resumption"
    )
    owner("POST", f"jobs/{job['id']}/cancel/")
    wait_until(lambda: not checkpoint.exists(), description="the cancelled run to clear up")


def test_worker_killed_during_publishing_stores_one_version(stack, owner, project, photo):
    job = stack.kill_while_writing(
        "trainer",
        "learning_publication",
        lambda: start_training(owner, project, "unet", weights="none", side=64, epochs=1),
    )
    assert list_trained_versions(owner, project) == []
    stack.start("trainer")
    assert owner.wait_for_job(job)["attempts"] == 2
    assert [(row["name"], row["stage"]) for row in list_trained_versions(owner, project)] == [("U-Net v1", "published")]


@pytest.mark.parametrize("fault", ["flushed", "restarted"])
def test_redis_loses_a_waiting_job(stack, owner, project, photo, fault):
    broker = redis.Redis.from_url(stack.redis.url)
    with save_continuously(owner, photo):
        if fault == "flushed":
            stack.kill("worker")
            job = owner("POST", f"projects/{project}/exports/", {"format": "coco"})
            assert broker.llen("cpu") == 1
            broker.flushall()
            stack.start("worker")
        else:
            stack.redis.stop()
            job = owner("POST", f"projects/{project}/exports/", {"format": "coco"})
            stack.redis.start()
        assert owner.wait_for_job(job)["attempts"] == 1


def test_request_succeeds_while_redis_hangs(stack, owner, project, photo):
    stack.redis.process.send_signal(signal.SIGSTOP)
    try:
        job = owner("POST", f"projects/{project}/exports/", {"format": "coco"})
    finally:
        stack.redis.process.send_signal(signal.SIGCONT)
    assert owner.wait_for_job(job)["attempts"] == 1


def test_database_crash_loses_no_work(stack, owner, project, photo):
    job = start_training(owner, project, members=1, epochs=20)
    wait_until(lambda: owner("GET", f"jobs/{job['id']}/")["curve"], description="the first loss")
    with save_continuously(owner, photo) as statuses:
        stack.postgres.stop()
        wait_until(lambda: 503 in list(statuses.values()))
        time.sleep(2)
        stack.postgres.start()
        wait_until(lambda: list(statuses.values())[-1] == 200)
    owner.wait_for_job(job)
    assert len(list_trained_versions(owner, project)) == 1
    assert (
        owner.wait_for_job(owner("POST", f"projects/{project}/exports/", {"format": "coco"}))["result"]["photos"] == 3
    )


def test_redelivered_task_runs_once(stack, owner, project, photo):
    job = start_training(owner, project, members=1, epochs=40)
    wait_until(lambda: owner("GET", f"jobs/{job['id']}/")["curve"], description="the first loss")
    with Celery(broker=stack.redis.url, set_as_current=False) as app:
        app.send_task(TASK_NAME, [job["id"]], queue="gpu")
    second = stack.start(
        "second-trainer",
        service_name="trainer",
        DJANGO_SETTINGS_MODULE="tests.support.settings_short_visibility_timeout",
    )
    wait_until(lambda: second.log.read_text().count(" succeeded in ") >= 2, description="the copy and the redelivery")
    stack.kill("second-trainer")
    assert (owner.wait_for_job(job)["attempts"], len(list_trained_versions(owner, project))) == (1, 1)


def test_two_schedulers_start_one_run(stack, owner, project, photo):
    second = stack.start("second-scheduler", service_name="scheduler")
    wait_until(lambda: stack.execute_sql("SELECT 1 FROM jobs_worker WHERE name LIKE %s", f"% {second.process.pid}"))
    owner("PATCH", f"projects/{project}/", {"retrain_after": 1, "retrain_families": ["cam-k-od"]})
    wait_until(lambda: list_trained_versions(owner, project), 300, "the scheduled run")
    # Each scheduler sends a heartbeat, and then evaluates the schedule, before it sends the next.
    for _ in range(2):
        ((now,),) = stack.execute_sql("SELECT now()")
        query = "SELECT 1 FROM jobs_worker WHERE queues ? 'scheduler' AND last_heartbeat_at > %s"
        wait_until(lambda query=query, now=now: len(stack.execute_sql(query, now)) == 2)
    stack.kill("second-scheduler")
    assert owner("GET", f"projects/{project}/jobs/?kind=train")["count"] == 1


def test_storage_outage_loses_no_training_run(stack, owner, project, photo):
    job = start_training(owner, project, members=1, epochs=20)
    job_path = f"jobs/{job['id']}/"
    wait_until(lambda: owner("GET", job_path)["curve"], description="the first loss")
    stack.minio.stop()
    try:
        assert owner.request("GET", f"photos/{photo['id']}/original/").status_code == 503
        wait_until(lambda: "storage is not answering" in owner("GET", job_path)["message"], 300, "the requeue")
    finally:
        stack.minio.start()
    job = owner.wait_for_job(job)
    assert job["log"].count("Training on CPU") == 1
    assert len(list_trained_versions(owner, project)) == 1


def test_stopped_worker_uses_no_attempt(stack, owner, project, photo):
    job_path = f"jobs/{start_training(owner, project, members=1, epochs=5000)['id']}/"
    wait_until(lambda: owner("GET", job_path)["curve"], description="the first loss")
    stack.servers["trainer"].stop()
    job = owner("GET", job_path)
    owner("POST", f"{job_path}cancel/")
    stack.start("trainer")
    assert (job["state"], job["attempts"]) == ("queued", 0)
