"""Exports. The same snapshot always gives the same bytes."""

import json
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NotRequired, TypedDict

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.core.storage import DERIVED_DIRECTORY
from annotations.formats.export_images import create_export_names, encode_export_image
from annotations.formats.records import MANIFEST_NAME, SPLITS, DiagnosticJson, ExportItem, FileWriter
from annotations.formats.registry import get_writer
from annotations.geometry.regions import deserialize_regions
from annotations.jobs.base import JobRunner
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.labelling.snapshots import iterate_annotations
from annotations.learning.models import Snapshot
from annotations.photos import files
from annotations.photos.models import Photo
from annotations.transfers.file_writers import create_zip_writer
from annotations.transfers.payloads import ExportPayload


class ManifestEntry(TypedDict):
    name: str
    split: str
    annotation: int
    original_sha256: str
    position: NotRequired[list[float | None]]


class ExportResult(TypedDict):
    photos: int
    splits: dict[str, int]
    snapshot: int
    notices: list[DiagnosticJson]


def log_export(snapshot: Snapshot, format_key: str, user: User | None, include_positions: bool) -> None:
    contents = f"{sum(snapshot.counts.values()):,} photos{' with their positions' if include_positions else ''}"
    log_event(snapshot.project, user, Action.EXPORT, f"Exported {contents} as {format_key} (snapshot {snapshot.pk}).")


def request_export(snapshot: Snapshot, format_key: str, user: User, include_positions: bool = False) -> Job:
    """Queue a job that writes `snapshot` as a zip. Raise GussetError if the format does not suit the scheme."""
    get_writer(format_key, snapshot.project.scheme)
    log_export(snapshot, format_key, user, include_positions)
    payload = ExportPayload(snapshot=snapshot.pk, format=format_key, positions=include_positions)
    key = f"export:{snapshot.pk}:{format_key}:{include_positions}"
    return enqueue_job("export", snapshot.project, payload.to_json(), key, user)


class ExportJob(JobRunner[ExportPayload]):
    payload_class = ExportPayload

    def run(self) -> dict[str, Any]:
        snapshot = Snapshot.objects.get(pk=self.payload.snapshot_id)
        format_key = self.payload.format_key
        storage_name = f"{DERIVED_DIRECTORY}/exports/{self.job.deduplication_key.replace(':', '-')}.zip"
        with tempfile.TemporaryFile(dir=settings.GUSSET_SCRATCH) as file:
            with zipfile.ZipFile(file, "w") as archive:
                write_file = create_zip_writer(archive)
                result = write_export(
                    snapshot, format_key, write_file, self.context.report_progress, self.payload.include_positions
                )
            byte_count = file.tell()
            default_storage.save(storage_name, File(file))
        return {
            **result,
            "file": storage_name,
            "download": f"{self.project.name}-{format_key}.zip",
            "bytes": byte_count,
            "summary": f"{result['photos']:,} approved photos.",
        }


def write_export(
    snapshot: Snapshot,
    format_key: str,
    write_file: FileWriter,
    on_progress: Callable[[float, str], None],
    include_positions: bool = False,
) -> ExportResult:
    """Write the snapshot's photos and labels, and then a manifest of the photos that the format could hold."""
    scheme = snapshot.project.scheme
    export_names = _create_names_by_photo_id(snapshot)
    manifest_entries: list[ManifestEntry] = []

    def read_image(photo: Photo, split: str, annotation_id: int) -> bytes:
        name = export_names[photo.pk]
        entry = ManifestEntry(name=name, split=split, annotation=annotation_id, original_sha256=photo.sha256)
        if include_positions and photo.latitude is not None:
            entry["position"] = [photo.latitude, photo.longitude]
        manifest_entries.append(entry)
        on_progress(
            len(manifest_entries) / len(export_names), f"{len(manifest_entries):,} of {len(export_names):,} photos"
        )
        return encode_export_image(files.read_original(photo), name)

    def iterate_items() -> Iterator[ExportItem]:
        for split in SPLITS:
            for annotation in iterate_annotations(snapshot, split):
                photo = annotation.photo
                regions = deserialize_regions(annotation.regions)
                reader = partial(read_image, photo, split, annotation.pk)
                yield ExportItem(export_names[photo.pk], photo.size, split, regions, annotation.tag, reader)

    notices = [notice.to_json() for notice in get_writer(format_key, scheme).write(iterate_items(), scheme, write_file)]
    manifest = {
        "format": format_key,
        "snapshot": snapshot.sha256,
        "labels": scheme.names,
        "notices": notices,
        "photos": manifest_entries,
    }
    write_file(MANIFEST_NAME, json.dumps(manifest, indent=1).encode())
    split_counts = Counter(entry["split"] for entry in manifest_entries)
    splits = {split: split_counts[split] for split in SPLITS}
    return {"photos": len(manifest_entries), "splits": splits, "snapshot": snapshot.pk, "notices": notices}


def _create_names_by_photo_id(snapshot: Snapshot) -> dict[int, str]:
    photos = (
        annotation.photo for split in SPLITS for annotation in iterate_annotations(snapshot, split, with_regions=False)
    )
    photo_ids, names, sha256s = zip(*((photo.pk, photo.name, photo.sha256) for photo in photos), strict=True)
    return dict(zip(photo_ids, create_export_names(names, sha256s), strict=True))
