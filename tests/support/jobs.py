from annotations.jobs.models import Job
from annotations.jobs.runner import run_job_inline, run_queued_job
from annotations.transfers.payloads import ImportOptions, ImportPayload


def import_dataset(project, path, **options):
    payload = ImportPayload(path=str(path), options=ImportOptions(**options)).to_json()
    return run_job_inline("import", project, payload, None, lambda *_: None).result


def run_queued_jobs(*kinds):
    """Does what the workers would."""
    while job := Job.objects.filter(state="queued", kind__in=kinds).order_by("id").first():
        run_queued_job(job.pk)
