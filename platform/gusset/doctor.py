"""The health checks of `gusset doctor`."""

import shutil
import socket
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, TypedDict

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection

from annotations.exceptions import GussetError
from annotations.jobs.kinds import QUEUE_NAMES
from annotations.jobs.runner import ProgressListener
from annotations.jobs.workers import SCHEDULER, get_active_workers
from annotations.learning.models import ModelVersion, Stage
from annotations.learning.registry import get_model_specs
from annotations.maintenance.backup import has_unfinished_restore
from annotations.maintenance.persistent_files import compute_checksum, list_persistent_files
from annotations.model_specs import ModelSpec
from annotations.photos.models import Photo
from gusset.celery import app

MIN_FREE_DISK_BYTES = 2 * 2**30

Status = Literal["ok", "warning", "problem"]
Check = Callable[[], Iterator[tuple[Status, str]]]


class CheckResult(TypedDict):
    check: str
    status: Status
    detail: str


def run_health_checks(report_progress: ProgressListener) -> Iterator[CheckResult]:
    checks: dict[str, Check] = {
        "database": _check_database,
        "files": partial(_check_files, report_progress),
        "disk": _check_disk,
        "broker": _check_broker,
        "workers": _check_workers,
        "gpu": _check_gpu,
        "weights": _check_weights,
    }
    for name, check in checks.items():
        yield from _run_check(name, check)


def run_training_checks(report_progress: ProgressListener) -> Iterator[CheckResult]:
    """Train and run each installed family for a few steps."""
    yield from _run_check("gpu", _check_gpu)
    specs = get_model_specs().values()
    for index, spec in enumerate(specs):
        report_progress(index / len(specs), f"Training {spec.title}")
        yield from _run_check(spec.key, partial(_check_training, spec))


def check_local_liveness() -> CheckResult:
    if any(worker.name.split(" ")[0] == socket.gethostname() for worker in get_active_workers()):
        return CheckResult(check="workers", status="ok", detail="Reporting.")
    detail = "No worker or scheduler on this host has sent a heartbeat recently."
    return CheckResult(check="workers", status="problem", detail=detail)


def _run_check(name: str, check: Check) -> Iterator[CheckResult]:
    try:
        yield from (CheckResult(check=name, status=status, detail=detail) for status, detail in check())
    except Exception as error:  # Any failure of a check is its result.
        yield CheckResult(check=name, status="problem", detail=str(error) or type(error).__name__)


def _check_database() -> Iterator[tuple[Status, str]]:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if (integrity := cursor.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                yield "problem", f"{integrity}. Restore a backup."
                return
    if has_unfinished_restore():
        yield "problem", "A restore was interrupted, so the database is empty. Run `gusset restore` again."
    else:
        yield "ok", f"{connection.display_name}, with {Photo.objects.count():,} photos."


def _check_files(report_progress: ProgressListener) -> Iterator[tuple[Status, str]]:
    files = list_persistent_files()
    intact_count = 0
    for index, (name, expected_checksum) in enumerate(files.items()):
        report_progress(index / len(files), f"Checking file {index + 1:,} of {len(files):,}")
        checksum = compute_checksum(default_storage, name)
        if checksum and expected_checksum in (None, checksum):
            intact_count += 1
            continue
        photo = Photo.objects.filter(sha256=expected_checksum or "").first()
        description = f"{name} ({photo})" if photo else name
        yield "problem", f"{description} is {'damaged' if checksum else 'missing'}. Copy it from a backup's files/."
    yield "ok", f"{intact_count:,} of {len(files):,} stored files match their hashes."


def _check_disk() -> Iterator[tuple[Status, str]]:
    free_bytes = shutil.disk_usage(settings.GUSSET_DATA).free
    status: Status = "warning" if free_bytes < MIN_FREE_DISK_BYTES else "ok"
    yield status, f"{free_bytes / 2**30:.1f} GB free in {settings.GUSSET_DATA}."


def _check_broker() -> Iterator[tuple[Status, str]]:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        name = "The embedded broker" if settings.CELERY_BROKER_TRANSPORT else broker.as_uri()
        yield "ok", f"{name} answers."


def _check_workers() -> Iterator[tuple[Status, str]]:
    workers = get_active_workers()
    for queue in (*QUEUE_NAMES, SCHEDULER):
        if names := [worker.name for worker in workers if queue in worker.queues]:
            yield "ok", f"{queue}: {', '.join(names)}."
        else:
            yield "warning", f"{queue}: none is running."


def _check_gpu() -> Iterator[tuple[Status, str]]:
    import torch

    from ml_worker.device import get_gpu_status

    status = get_gpu_status()
    for problem in status.problems:
        yield "warning", f"A GPU can't be used. {problem}"
    for index in status.usable_indices:
        matrix = torch.ones(8, 8, device=f"cuda:{index}")
        (matrix @ matrix).sum().item()
        yield "ok", torch.cuda.get_device_name(index)
    if not status.usable_indices:
        has_unused_driver = shutil.which("nvidia-smi") and not status.problems
        if has_unused_driver:
            yield "warning", f"NVIDIA's driver is installed, but PyTorch {torch.__version__} finds no GPU."
        yield "ok", "Models run on the CPU."


def _check_weights() -> Iterator[tuple[Status, str]]:
    from PIL import Image

    from ml_worker.features.image_sources import MemoryImageSource
    from ml_worker.jobs.predictors import load_predictor

    image_source = MemoryImageSource.from_image(Image.linear_gradient("L").convert("RGB"))
    image_source.get_features()
    yield "ok", "The backbone runs."
    for version in ModelVersion.objects.filter(stage=Stage.PUBLISHED).select_related("project"):
        try:
            load_predictor(version).predict(image_source)
            yield "ok", f"{version.project}: {version.name} runs."
        except Exception as error:
            yield "problem", f"{version.project}: {version.name} doesn't run. {error}"


def _check_training(spec: ModelSpec) -> Iterator[tuple[Status, str]]:
    from ml_worker.models.environments import require_installed
    from ml_worker.smoke_test import iterate_variants, run_smoke_test

    try:
        require_installed(spec)
    except GussetError as error:
        yield "warning", f"Skipped. {error}"
        return
    for variant in iterate_variants(spec):
        result = run_smoke_test(spec, variant)
        overrides = "".join(f" with {key}={value}" for key, value in variant.items())
        yield "ok", f"{result.device_message}{overrides} and prediction work. Loss {result.loss:.3f}."
