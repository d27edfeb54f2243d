"""The directory that a training process reads. It survives a crash, so that the run can resume from its checkpoint."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from filelock import FileLock

from annotations.core.outages import is_storage_outage
from annotations.exceptions import GussetError
from annotations.formats.image_io import encode_jpeg
from annotations.labelling.models import Annotation
from annotations.labelling.snapshots import iterate_annotations
from annotations.learning.models import Snapshot
from ml_worker.features.encoding import Encoder
from ml_worker.features.image_sources import get_features_path
from ml_worker.jobs.image_sources import StoredImageSource
from ml_worker.parallel import parallel_map
from ml_worker.training.messages import ExampleRecord
from ml_worker.types import ProgressCallback

IDENTITY_FILE = "run.json"
JPEG_QUALITY = 95


@contextmanager
def open_run_directory(name: str, run_identity: dict[str, Any]) -> Iterator[Path]:
    """Lock and yield the directory. An earlier attempt's files are kept only if its `run_identity` was equal."""
    directory = settings.GUSSET_SCRATCH / f"training-{name}"
    identity_path = directory / IDENTITY_FILE
    identity = json.dumps(run_identity, sort_keys=True)
    with FileLock(f"{directory}.lock"):  # A worker that has lost its claim may still be running.
        if not (identity_path.exists() and identity_path.read_text() == identity):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            identity_path.write_text(identity)
        is_resumable = False
        try:
            yield directory
        except Exception as error:
            is_resumable = is_storage_outage(error) or not isinstance(error, GussetError | OSError)
            raise
        finally:
            if not is_resumable:
                shutil.rmtree(directory, ignore_errors=True)


def write_training_dataset(
    snapshot: Snapshot,
    directory: Path,
    report_progress: ProgressCallback,
    *,
    encoder: Encoder | None,
    with_images: bool,
) -> list[ExampleRecord]:
    """Write the files of the snapshot's train split, with the features of `encoder`, and return its records."""

    def write_photo_files(annotation: Annotation) -> None:
        image_source = StoredImageSource(annotation.photo)
        image_path = directory / annotation.photo.sha256
        if encoder:
            get_features_path(image_path, encoder).write_bytes(image_source.get_encoded_features(encoder))
        if with_images:
            image_path.write_bytes(encode_jpeg(image_source.get_image(), JPEG_QUALITY))

    records: list[ExampleRecord] = []
    total = len(snapshot.splits["train"])
    for annotation, _ in parallel_map(write_photo_files, iterate_annotations(snapshot, "train")):
        report_progress(len(records) / total, f"Preparing photo {len(records) + 1:,} of {total:,}")
        photo = annotation.photo
        records.append(
            ExampleRecord(photo.sha256, photo.perceptual_hash, photo.size, annotation.regions, annotation.tag)
        )
    return records
