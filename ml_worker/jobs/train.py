"""The training job: snapshot, train, evaluate, and publish if better."""

import hashlib
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Max

from annotations.jobs.base import JobRunner
from annotations.labelling.snapshots import create_snapshot
from annotations.learning import weights
from annotations.learning.models import ModelVersion, Snapshot
from annotations.learning.payloads import TrainPayload
from annotations.learning.registry import get_model_specs
from annotations.learning.versions import get_baseline_version, publish_version
from annotations.model_specs import METRIC_TITLES
from annotations.projects.services import lock_project
from ml_worker.evaluation.promotion import (
    PromotionDecision,
    compare_to_constant,
    compare_to_published,
)
from ml_worker.features.encoding import find_encoder
from ml_worker.jobs.initial_weights import resolve_initial_weights
from ml_worker.jobs.run_directory import open_run_directory, write_training_dataset
from ml_worker.jobs.scoring import VersionEvaluation, evaluate_versions
from ml_worker.models.environments import require_installed
from ml_worker.models.launcher import train_in_subprocess
from ml_worker.training.messages import ProgressEvent, TrainingRequest

# The progress fraction at which each stage ends.
PREPARATION_END = 0.1
TRAINING_END = 0.9
VALIDATION_END = 0.97


class TrainJob(JobRunner[TrainPayload]):
    payload_class = TrainPayload

    def run(self) -> dict[str, Any]:
        version = ModelVersion.objects.filter(job=self.job).first() or self._train_version(self._get_snapshot())
        summary = f"{version.name}: {version.stage}. {version.reason}"
        return {"version": version.pk, "stage": version.stage, "summary": summary}

    def _get_snapshot(self) -> Snapshot:
        """A later attempt reuses the first attempt's snapshot, so that its checkpoint stays valid."""
        previous_snapshot = self.project.snapshots.filter(pk=self.job.result.get("snapshot")).first()
        snapshot = previous_snapshot or create_snapshot(self.project)
        self.context.update(result={"snapshot": snapshot.pk})
        counts = ", ".join(f"{count} {split}" for split, count in snapshot.counts.items())
        self.context.log(f"Snapshot {snapshot.pk}: {counts}")
        return snapshot

    def _train_version(self, snapshot: Snapshot) -> ModelVersion:
        project = self.project
        spec = get_model_specs()[self.payload.family]
        require_installed(spec)
        initial = resolve_initial_weights(project, spec, self.payload.settings)
        settings_text = ", ".join(f"{key}={value}" for key, value in initial.settings.items())
        self.context.log(f"Starting from {initial.name}, with {settings_text}")
        initial_path = str(initial.path) if initial.path else None
        code_version = _get_code_version()
        identity = {
            "settings": initial.settings,
            "weights": initial_path,
            "data": snapshot.sha256,
            "code": code_version,
        }
        uses_features = spec.get_capabilities(initial.settings).uses_shared_features
        with open_run_directory(f"{project.pk}-{spec.key}", identity) as directory:
            records = write_training_dataset(
                snapshot,
                directory,
                self.context.create_stage_reporter(0, PREPARATION_END),
                encoder=find_encoder(initial.path) if uses_features else None,
                with_images=not uses_features
                or bool(initial.settings.get("copies"))
                or initial.settings.get("frozen") == 0,
            )
            request = TrainingRequest(spec.key, initial.settings, project.scheme_data, records, initial_path)
            weights_directory = train_in_subprocess(request, directory, self._handle_progress)
            training_hashes = initial.training_hashes | {record.sha256: record.perceptual_hash for record in records}
            last_number = project.versions.filter(family=spec.key).aggregate(last=Max("number", default=0))["last"]
            version = ModelVersion(
                project=project,
                family=spec.key,
                number=last_number + 1,
                settings=initial.settings,
                code_version=code_version,
                snapshot=snapshot,
                training_photo_count=len(records),
                parent=initial.parent,
                initial_weights_name=initial.name,
                job=self.job,
                weights_sha256=weights.store_weights(weights_directory, training_hashes),
            )
            self._evaluate_version(version, snapshot)
        return version

    def _handle_progress(self, event: ProgressEvent) -> None:
        if event.should_log:
            metrics = (f", {METRIC_TITLES.get(name, name)} {value:.3f}" for name, value in event.metrics.items())
            self.context.log(event.message + "".join(metrics))
        curve_point = event.metrics and {**event.metrics, "trained": event.fraction}
        report_progress = self.context.create_stage_reporter(PREPARATION_END, TRAINING_END)
        report_progress(event.fraction, event.message, **curve_point)

    def _evaluate_version(self, version: ModelVersion, snapshot: Snapshot) -> None:
        """Score the version, save it, and publish it if it passes."""
        create_reporter = self.context.create_stage_reporter
        baseline_version = get_baseline_version(version)
        versions = [version, baseline_version] if baseline_version else [version]
        evaluations = evaluate_versions(versions, snapshot, "val", create_reporter(TRAINING_END, VALIDATION_END))
        (test_evaluation,) = evaluate_versions([version], snapshot, "test", create_reporter(VALIDATION_END, 1))
        version.metrics = evaluations[0].compute_metrics()
        version.test_metrics = test_evaluation.compute_metrics(with_timing=False)
        decision = _decide_promotion(*evaluations)
        with transaction.atomic():
            version.project = lock_project(version.project_id)
            current_baseline = get_baseline_version(version)
            if decision.publish and current_baseline != baseline_version:
                decision = PromotionDecision(False, "The published versions changed during its evaluation.")
            elif decision.publish and current_baseline and current_baseline.pinned:
                decision = PromotionDecision(False, f"{decision.reason} But {current_baseline.name} is pinned.")
            self.context.log(decision.reason)
            version.reason = decision.reason
            version.save()
            for evaluation in evaluations:
                evaluation.store_results()
            if decision.publish:
                publish_version(version, None, decision.reason)


def _get_code_version() -> str:
    """Return the release and a hash of `ml_worker`'s source, which changes between releases in a checkout."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{settings.GUSSET_VERSION}+{hashlib.sha256(sources).hexdigest()[:10]}"


def _decide_promotion(candidate: VersionEvaluation, baseline: VersionEvaluation | None = None) -> PromotionDecision:
    metric = candidate.predictor.metric
    scheme = candidate.predictor.scheme
    if baseline is None:
        return compare_to_constant(candidate.independent_scores, metric, scheme)
    if metric != baseline.predictor.metric:
        metric = "miou"  # A binary or box model must not replace a graded one on its own, easier metric.
    return compare_to_published(
        candidate.independent_scores, baseline.independent_scores, metric, scheme, baseline.version.name
    )
