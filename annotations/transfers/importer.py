"""Writes photos and their labels into a project. It is idempotent, and never replaces a person's work."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import PurePosixPath

from annotations.formats.dataset import Dataset, LoadedPhoto
from annotations.formats.records import Diagnostic
from annotations.geometry.regions import serialize_regions
from annotations.jobs.models import Job
from annotations.labelling.models import Annotation, Origin, State, WorkItem
from annotations.labelling.proposals import set_item_proposal
from annotations.labelling.services import build_annotation, set_latest_annotation
from annotations.learning.splits import SplitAssigner, get_photos_for_grouping
from annotations.photos.asset_metadata import AssetMetadata
from annotations.photos.models import Photo
from annotations.projects.services import lock_project
from annotations.review.models import Review, ReviewDecision
from annotations.review.services import approve_items
from annotations.transfers.asset_levels import AssetCollector, replace_derived_metadata, save_corrections
from annotations.transfers.models import ImportedPhoto
from annotations.transfers.payloads import ImportOptions

IMPORT_APPROVAL_NOTE = "Approved on import."  # Tells these reviews from an engineer's.
ESTIMATED_PHOTOS_PER_SOURCE = 30  # For planning splits before a video or PDF has been read.


@dataclass
class ImportCounts:
    new_photos: int = 0
    repeated_photos: int = 0
    corrected_photos: int = 0
    labeled_photos: int = 0
    clean_photos: int = 0
    regions: int = 0
    repaired_regions: int = 0
    boxes: int = 0
    splits: Counter[str] = field(default_factory=Counter)


class Importer:
    """Stores the photos of one import job.

    Args:
        source_paths: The videos and PDFs that photos will be extracted from.
        root_name: The imported directory's name, which is the outermost directory level.
    """

    def __init__(
        self, job: Job, options: ImportOptions, dataset: Dataset, source_paths: Sequence[str], root_name: str
    ) -> None:
        self.counts = ImportCounts()
        self._job = job
        self._project = job.project
        self._options = options
        self._root_name = root_name
        self._notices = dataset.notices
        self._first_paths: dict[str, str] = {}  # By SHA-256, in this import.
        self._label_keys: dict[str, str] = {}  # The same.
        self._last_photo_id = 0
        paths = [*(entry.path for entry in dataset.entries), *source_paths]
        self.assets = AssetCollector(options.path_pattern, map(self._get_directory, paths))
        incoming_photos = [self._build_placeholder(entry.path) for entry in dataset.entries if not entry.split]
        for path in source_paths:
            if not dataset.get_split(path):
                incoming_photos += [
                    self._build_placeholder(path, PurePosixPath(path).name)
                ] * ESTIMATED_PHOTOS_PER_SOURCE
        self._split_assigner = SplitAssigner(self._fetch_added_photos(), incoming_photos)

    def add_batch(self, batch: Sequence[LoadedPhoto]) -> None:
        """Store a batch, inside the caller's transaction. Single inserts would take longer than decoding."""
        lock_project(self._project.pk)  # Serializes concurrent imports of one photo or structure.
        self._split_assigner.record_photos(self._fetch_added_photos())
        photos = self._project.photos.filter(sha256__in=[loaded.sha256 for loaded in batch])
        existing_items = list(
            WorkItem.objects.select_for_update(of=["self"])
            .filter(photo__in=photos)
            .select_related("photo")
            .prefetch_related("latest_annotation")
            .order_by("pk")
        )
        items = {item.photo.sha256: item for item in existing_items}
        new_items = self._create_photos(batch, items)
        for loaded in batch:
            if loaded.is_labeled and (item := items.get(loaded.sha256)):
                item.photo.project = self._project
                if self._options.label_mode == "proposals":
                    self._add_proposal(item, loaded)
                else:
                    self._add_annotation(item, loaded)
        annotations = (item.latest_annotation for item in items.values())
        Annotation.objects.bulk_create(annotation for annotation in annotations if annotation and not annotation.pk)
        if self._options.label_mode == "approved":
            submitted = [item for item in items.values() if item.state == State.SUBMITTED and self._is_current(item)]
            approve_items(self._project, submitted, self._job.created_by, note=IMPORT_APPROVAL_NOTE)
        WorkItem.objects.bulk_create(new_items)
        for item in existing_items:
            item.save()

    def _fetch_added_photos(self) -> list[Photo]:
        photos = get_photos_for_grouping(self._project, self._last_photo_id)
        self._last_photo_id = photos[-1].pk if photos else self._last_photo_id
        return photos

    def _get_directory(self, path: str) -> str:
        return "/".join(PurePosixPath(self._root_name, path).parent.parts)

    def _build_placeholder(self, path: str, source_file: str = "") -> Photo:
        """Return a photo with only the fields that its path determines."""
        metadata = self.assets.get_metadata(self._get_directory(path))
        return Photo(
            project=self._project,
            name=PurePosixPath(path).name,
            source_directory="/".join(PurePosixPath(path).parent.parts),
            source_file=source_file,
            structure=metadata.structure,
            inspection=metadata.inspection,
            element=metadata.element,
        )

    def _create_photos(self, batch: Sequence[LoadedPhoto], items: dict[str, WorkItem]) -> list[WorkItem]:
        """Save the photos that are not in `items`, and add an unsaved item for each. Return those items."""
        new_items = []
        imported_photos = []
        for loaded in batch:
            item = items.get(loaded.sha256)
            if self._first_paths.setdefault(loaded.sha256, loaded.path) != loaded.path:
                self.counts.repeated_photos += 1
                self._add_note(loaded, f"the same photo as {self._first_paths[loaded.sha256]}, so it is kept once")
                continue
            directory = self._get_directory(loaded.path)
            metadata = self.assets.add_photo(directory, loaded.name)
            if item:
                self._update_repeated_photo(item, loaded, directory, metadata)
                continue
            photo = self._build_photo(loaded)
            items[loaded.sha256] = WorkItem(photo=photo, project=self._project)
            new_items.append(items[loaded.sha256])
            imported_photos.append(
                ImportedPhoto(photo=photo, job=self._job, directory=directory, asset_metadata=metadata.to_json())
            )
        Photo.objects.bulk_create(item.photo for item in new_items)
        ImportedPhoto.objects.bulk_create(imported_photos)
        return new_items

    def _build_photo(self, loaded: LoadedPhoto) -> Photo:
        photo = self._build_placeholder(loaded.path, loaded.source.file_name)
        photo.sha256 = loaded.sha256
        photo.perceptual_hash = loaded.perceptual_hash
        photo.width, photo.height = loaded.metadata.size
        photo.taken_at = loaded.metadata.taken_at and loaded.metadata.taken_at.replace(tzinfo=UTC)
        photo.latitude, photo.longitude = loaded.metadata.position or (None, None)
        photo.video_time_seconds = loaded.source.time_seconds
        photo.page_number = loaded.source.page_number
        photo.caption = loaded.source.caption
        self._split_assigner.assign_split(photo, self._options.split or loaded.split)
        self.counts.new_photos += 1
        self.counts.splits[photo.split] += 1
        return photo

    def _update_repeated_photo(
        self, item: WorkItem, loaded: LoadedPhoto, directory: str, metadata: AssetMetadata
    ) -> None:
        photo = item.photo
        self.counts.repeated_photos += 1
        if photo.name != loaded.name:
            self._add_note(loaded, f"the same photo as {photo}, so it is kept once")
        if item.removed_at:
            self._add_note(loaded, "it was removed from this project, and stays so until it is restored")
        if (self._options.split or loaded.split) not in (None, photo.split):
            self._add_note(loaded, f"it stays in {photo.split}: an import never changes a photo's split")
        if not self._options.path_pattern or metadata == AssetMetadata(
            photo.structure, photo.inspection, photo.element
        ):
            return
        if self._project.quantities.filter(structure=photo.structure).exists():
            self._add_note(loaded, "its structure has quantities, so correct its folder levels on the Import page")
        else:
            imported_photo = ImportedPhoto.objects.filter(photo=photo).first() or ImportedPhoto(
                job=self._job, asset_metadata=AssetMetadata().to_json()
            )
            imported_photo.photo = photo
            imported_photo.directory = directory
            if replace_derived_metadata(imported_photo, metadata):
                save_corrections([imported_photo])
                self.counts.corrected_photos += 1

    def _add_proposal(self, item: WorkItem, loaded: LoadedPhoto) -> None:
        regions = serialize_regions(loaded.regions or [])
        tags = [float(label_id == loaded.tag) for label_id in self._project.scheme.ids] if loaded.tag else None
        if (regions, tags) not in item.photo.proposals.filter(version=None).values_list("regions", "tags"):
            set_item_proposal(item, item.photo.proposals.create(regions=regions, tags=tags))
            self._count_labels(loaded)

    def _add_annotation(self, item: WorkItem, loaded: LoadedPhoto) -> None:
        regions = loaded.regions or []
        annotation = build_annotation(
            item.photo, regions, loaded.tag, author=self._job.created_by, origin=Origin.IMPORT
        )
        content = json.dumps([annotation.regions, annotation.tag]).encode()
        label_key = f"import:{hashlib.sha256(content).hexdigest()}"
        if self._label_keys.setdefault(loaded.sha256, label_key) != label_key:
            self._add_note(loaded, "its labels differ from those of the same photo under another name, which are kept")
            return
        if self._is_current(item):
            return
        annotation.idempotency_key = label_key
        if not item._state.adding:
            if reason := _find_reason_to_keep_labels(item):
                self._add_note(loaded, f"its labels were left out: {reason}")
                return
            # Labels that return after others replaced them are a new revision, which needs its own key.
            if earlier_count := item.photo.annotations.filter(idempotency_key__startswith=label_key).count():
                annotation.idempotency_key += f":{earlier_count}"
        annotation.previous = item.latest_annotation
        set_latest_annotation(item, annotation, regions)
        self._count_labels(loaded)

    def _is_current(self, item: WorkItem) -> bool:
        """Return whether the item's latest annotation has the labels that this import has for its photo."""
        label_key = self._label_keys.get(item.photo.sha256)
        annotation = item.latest_annotation
        return bool(label_key and annotation and annotation.idempotency_key.startswith(label_key))

    def _count_labels(self, loaded: LoadedPhoto) -> None:
        regions = loaded.regions or []
        self.counts.labeled_photos += 1
        self.counts.clean_photos += loaded.regions == []
        self.counts.regions += len(regions)
        self.counts.repaired_regions += loaded.repaired_count
        self.counts.boxes += sum(region.is_box for region in regions)

    def _add_note(self, loaded: LoadedPhoto, message: str) -> None:
        self._notices.append(Diagnostic(loaded.path, message))


def _find_reason_to_keep_labels(item: WorkItem) -> str | None:
    if item.photo.drafts.exists() or (item.latest_annotation and item.latest_annotation.origin != Origin.IMPORT):
        return "someone has worked on this photo here"
    approvals = Review.objects.filter(annotation=item.approved_annotation, decision=ReviewDecision.APPROVED)
    if item.approved_annotation and approvals.exclude(reviewer=None).exclude(note=IMPORT_APPROVAL_NOTE).exists():
        return "an engineer has approved this photo's labels in Review"
    return None
