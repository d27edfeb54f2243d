"""The comparison job: scores several versions on the same val photos."""

from typing import Any

from annotations.jobs.base import JobRunner
from annotations.learning.payloads import ComparePayload
from ml_worker.jobs.scoring import evaluate_versions

EVALUATION_END = 0.9  # The remaining progress is the timing.


class CompareJob(JobRunner[ComparePayload]):
    payload_class = ComparePayload

    def run(self) -> dict[str, Any]:
        versions = list(self.project.versions.filter(pk__in=self.payload.version_ids).order_by("id"))
        snapshot = self.project.snapshots.get(pk=self.payload.snapshot_id)
        report_progress = self.context.create_stage_reporter(0, EVALUATION_END)
        evaluations = evaluate_versions(versions, snapshot, "val", report_progress)
        for evaluation in evaluations:
            evaluation.store_results()
        names = ", ".join(version.name for version in versions)
        return {
            "metrics": {str(evaluation.version.pk): evaluation.compute_metrics() for evaluation in evaluations},
            "annotations": [result.annotation_id for result in evaluations[0].results],
            "summary": f"{names} on {len(evaluations[0].scores):,} val photos.",
        }
