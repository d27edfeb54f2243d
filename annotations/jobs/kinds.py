"""The registry of job kinds. A new kind is a `JobRunner` subclass and one line here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class JobKind:
    title: str
    queue: str  # Each queue has its own worker, so a pre-fill never waits for an import or a training run.
    runner_path: str  # Imported only by the process that runs the job: the web process must not load torch.


JOB_KINDS = {
    "import": JobKind("Import", "cpu", "annotations.transfers.import_job.ImportJob"),
    "export": JobKind("Export", "cpu", "annotations.transfers.export_job.ExportJob"),
    "bulk": JobKind("Bulk action", "cpu", "annotations.workflows.bulk_operations.BulkJob"),
    "report": JobKind("Report", "cpu", "annotations.reports.report_job.ReportJob"),
    "compare": JobKind("Comparison", "gpu", "ml_worker.jobs.compare.CompareJob"),
    "explain": JobKind("Explanation", "cpu", "ml_worker.jobs.explain.ExplainJob"),
    "audit": JobKind("Label audit", "gpu", "ml_worker.jobs.audit.AuditJob"),
    "prefill": JobKind("Pre-fill", "prefill", "ml_worker.jobs.prefill.PrefillJob"),
    "train": JobKind("Training", "gpu", "ml_worker.jobs.train.TrainJob"),
}
QUEUE_NAMES = sorted({kind.queue for kind in JOB_KINDS.values()})
