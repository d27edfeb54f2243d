"""Validates and enqueues training requests. `ml_worker.jobs.train` runs them."""

from pathlib import Path

from annotations.accounts.models import User
from annotations.exceptions import GussetError
from annotations.hyperparameters import Settings
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.labelling.selectors import count_training_photos
from annotations.learning.models import ModelVersion
from annotations.learning.payloads import TrainPayload
from annotations.learning.registry import resolve_model_spec
from annotations.learning.versions import get_published_versions, require_weights, resolve_version
from annotations.model_specs import HUB_WEIGHTS_PATTERN, ModelSpec
from annotations.projects.models import Project

WEIGHTS_KEYWORDS = ("published", "pretrained", "starter", "none")


def get_training_job_key(project: Project, family: str) -> str:
    return f"train:{project.pk}:{family}"


def build_training_payload(
    project: Project, family: str | None, overrides: Settings, allow_files: bool = False
) -> TrainPayload:
    """Validate a request. Only commands set `allow_files`: over HTTP, a path would expose the server's disk."""
    spec = resolve_model_spec(project.scheme, family)
    settings = spec.validate_overrides(overrides)
    weights = settings.get("weights", "none")
    if (
        allow_files
        and weights
        and weights not in WEIGHTS_KEYWORDS
        and not weights.isdecimal()
        and Path(weights).exists()
    ):
        settings["weights"] = str(Path(weights).absolute())
    elif "/" not in weights and spec.infer_architecture(weights):
        settings["weights"] = "pretrained"
    else:
        resolve_parent_version(project, spec, settings)
    if not count_training_photos(project):
        raise GussetError("No training photo is approved yet. Approve some in review, or import labels as approved.")
    return TrainPayload(family=spec.key, settings=settings)


def resolve_parent_version(project: Project, spec: ModelSpec, overrides: Settings) -> ModelVersion | None:
    """Return the version to fine-tune, or None if the run starts from other weights."""
    settings = spec.resolve_settings(overrides)
    weights = settings["weights"]
    if weights in ("none", "pretrained") or HUB_WEIGHTS_PATTERN.fullmatch(weights):
        return None
    version = None
    if weights == "published":
        version = get_published_versions(project).get(spec.key)
    elif weights == "starter":
        version = project.versions.filter(family=spec.key, number=0).first()
    elif weights.isdecimal():
        version = resolve_version(project, weights)
    if weights != "published" and (version is None or version.family != spec.key):
        raise GussetError(
            f'There are no {spec.key} weights "{weights}". Use {", ".join(WEIGHTS_KEYWORDS)}, a version\'s id, a name '
            "such as timm/resnet50.a1_in1k or, on the command line, a file."
        )
    # With preset=auto, only explicit overrides constrain the architecture.
    requested = overrides if overrides.get("preset", "auto") == "auto" else settings
    architecture = spec.get_architecture(version.settings) if version else {}
    if conflicts := [f"{key}={value}" for key, value in architecture.items() if requested.get(key, value) != value]:
        if weights == "published":
            return None
        raise GussetError(f"Those weights have {', '.join(conflicts)}, and fit no other network.")
    return version and require_weights(version)


def request_training(project: Project, family: str | None, overrides: Settings, user: User | None) -> Job:
    """Enqueue a training job. `user` is None for the scheduler, which accepts any run that is already queued."""
    payload = build_training_payload(project, family, overrides)
    job = enqueue_job("train", project, payload.to_json(), get_training_job_key(project, payload.family), user)
    if user and job.payload != payload.to_json():
        raise GussetError("A run of this model is already waiting, with other settings. Cancel it, or let it start.")
    return job
