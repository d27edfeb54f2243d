import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError
from django.utils import timezone
from kombu import Connection

from annotations.exceptions import ConflictError
from annotations.jobs import services
from annotations.jobs.kinds import JOB_KINDS, JobKind
from annotations.jobs.models import Job
from annotations.jobs.runner import RequeueJob, run_job_inline, run_queued_job
from annotations.projects.models import Role
from gusset.broker import Transport

executed_ids = []


class ExampleJob:
    def __init__(self, context):
        self.context = context

    def run(self):
        job = self.context.job
        executed_ids.append(job.pk)
        match job.payload.get("then"):
            case "crash":
                raise OSError(28, "No space left on device")
            case "storage outage":
                raise ClientError({"ResponseMetadata": {"HTTPStatusCode": 503}}, "PutObject")
            case "access denied":
                raise ClientError({"ResponseMetadata": {"HTTPStatusCode": 403}}, "PutObject")
            case "cancel":
                services.cancel_job(job)
                self.context.report_progress(0.5, "Half way")
            case "yield" if len(executed_ids) == 1:
                raise RequeueJob
        return {"summary": "Did it."}


@pytest.fixture
def enqueue_job(project, monkeypatch):
    executed_ids.clear()
    monkeypatch.setitem(JOB_KINDS, "export", JobKind("Export", "cpu", f"{__name__}.ExampleJob"))
    return lambda key="key", **payload: services.enqueue_job("export", project, payload, key)


def run_job(job):
    run_queued_job(job.pk)
    return Job.objects.get(pk=job.pk)


def mark_running(job, claim_token="elsewhere 1 x", attempts=1, minutes=10):
    heartbeat = timezone.now() - timedelta(minutes=minutes)
    Job.objects.filter(pk=job.pk).update(
        state="running", claim_token=claim_token, attempts=attempts, heartbeat=heartbeat
    )


def test_enqueue_job_deduplicates_by_key(enqueue_job):
    assert enqueue_job() == enqueue_job() != enqueue_job("other")


def test_run_queued_job_is_idempotent(enqueue_job):
    job = enqueue_job()
    run_queued_job(job.pk)
    assert (run_job(job).message, executed_ids) == ("Did it.", [job.pk])


def test_job_waits_for_running_duplicate(enqueue_job, project):
    mark_running(enqueue_job(), minutes=0)
    assert (run_job(enqueue_job()).state, executed_ids) == ("queued", [])
    with pytest.raises(ConflictError, match="already running"):
        run_job_inline("export", project, {}, "key", print)


def test_failed_job_can_be_retried(enqueue_job, member):
    job = run_job(enqueue_job(then="crash"))
    client = member(Role.ENGINEER)
    assert b"No space left on device" in client.get(f"/jobs/{job.pk}/").content
    assert client.post(f"/api/v1/jobs/{job.pk}/retry/").data["state"] == "queued"


def test_cancelled_job_stops_at_next_report(enqueue_job):
    job = run_job(enqueue_job(then="cancel"))
    assert (job.state, job.result) == ("cancelled", {})


def test_requeued_job_runs_again(enqueue_job):
    job = enqueue_job(then="yield")
    assert [run_job(job).state for _ in range(2)] == ["queued", "done"]


def test_recover_jobs_requeues_until_attempt_limit(enqueue_job):
    timed_out, dead, alive, exhausted = map(enqueue_job, "abcd")
    with subprocess.Popen([sys.executable, "-c", ""]) as exited_process:
        exited_process.wait()
    mark_running(timed_out)
    mark_running(dead, f"{socket.gethostname()} {exited_process.pid} x", minutes=0)
    mark_running(alive, minutes=0)
    mark_running(exhausted, attempts=3)
    services.recover_jobs()
    assert list(Job.objects.order_by("id").values_list("state", flat=True)) == ["queued", "queued", "running", "failed"]


def test_broker_delivers_only_complete_messages(tmp_path):
    options = dict.fromkeys(("data_folder_in", "data_folder_out"), str(tmp_path))
    writer, reader = (
        Connection(transport=Transport, transport_options=options).SimpleQueue("cpu", no_ack=True) for _ in range(2)
    )
    received = []
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(lambda: [writer.put(number) for number in range(300)])
        while not sending.done() or reader.qsize():
            with suppress(reader.Empty):
                received.append(reader.get_nowait().payload)
    assert sorted(received) == list(range(300))


def test_storage_outage_uses_no_attempt(enqueue_job):
    job = run_job(enqueue_job(then="storage outage"))
    assert (job.state, job.attempts) == ("queued", 0)


def test_storage_denial_fails_the_job(enqueue_job):
    assert run_job(enqueue_job(then="access denied")).state == "failed"


def test_released_job_uses_no_attempt(enqueue_job):
    released, other = map(enqueue_job, "ab")
    mark_running(released, "host 12 x", attempts=3)
    mark_running(other, "host 123 x")
    services.release_worker_jobs("host 12")
    assert list(Job.objects.order_by("id").values_list("state", "attempts")) == [("queued", 2), ("running", 1)]
