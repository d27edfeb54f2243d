from celery import shared_task
from django.db import close_old_connections

from annotations.jobs.runner import run_queued_job
from annotations.jobs.services import TASK_NAME


@shared_task(name=TASK_NAME)
def run_job(job_id: int) -> None:
    close_old_connections()  # The database may have restarted since the last job.
    run_queued_job(job_id)
