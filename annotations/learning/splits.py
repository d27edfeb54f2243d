"""Assigns photos to train, val and test so that related photos share a split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
from django.db import transaction
from django.db.models import Count, Q

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.formats.extraction import PDF_SUFFIX
from annotations.formats.image_io import find_near_duplicates
from annotations.learning.pretrained import load_pretrained_manifest
from annotations.photos.models import Photo
from annotations.projects.models import Project
from annotations.projects.services import lock_project

SPLIT_FRACTIONS = {"train": 0.7, "val": 0.2, "test": 0.1}
# A sole structure with one inspection and one element is split by photo if it has at least this many.
MIN_PHOTOS_TO_SPLIT_BY_PHOTO = 25
MAX_NAMED_STRUCTURES = 3
UPDATE_BATCH_SIZE = 500
GROUPING_FIELDS = ("sha256", "perceptual_hash", "split", "structure", "inspection", "element")
SOURCE_FIELDS = ("source_directory", "source_file")

type GroupKey = tuple[object, ...]


class SplitAssigner:
    """Assigns each group of related photos to the split that is furthest below its fraction.

    A group is a structure or, for photos without one, the video or PDF that they came from. A project's only
    structure is divided into groups by element or inspection, because val would otherwise be empty.
    """

    def __init__(self, existing_photos: Iterable[Photo], incoming_photos: Sequence[Photo]) -> None:
        """Plan the splits of `incoming_photos`, of which only the asset metadata and the source are read."""
        existing_photos = list(existing_photos)
        # The pretrained models have seen these photos, so they cannot evaluate a model.
        pretrained_hashes = list(load_pretrained_manifest()["trained_on"].values())
        self._hashes = np.array(pretrained_hashes, np.int64)
        self._splits = ["train"] * len(pretrained_hashes)
        self._recorded_sha256s: set[str] = set()
        self._split_counts: Counter[str] = Counter()
        self._split_counts_by_group: dict[GroupKey, Counter[str]] = defaultdict(Counter)
        self._dividing_field = _select_dividing_field([*existing_photos, *incoming_photos])
        self.record_photos(existing_photos)
        self._planned_splits = self._plan_splits(incoming_photos)

    def record_photos(self, photos: Iterable[Photo]) -> None:
        """Take account of photos that have a split, such as those of a concurrent import."""
        for photo in photos:
            if photo.sha256 in self._recorded_sha256s:
                continue
            self._recorded_sha256s.add(photo.sha256)
            if len(self._splits) == len(self._hashes):
                self._hashes = np.resize(self._hashes, 2 * len(self._splits) + 1)
            self._hashes[len(self._splits)] = photo.perceptual_hash
            self._splits.append(photo.split)
            self._split_counts[photo.split] += 1
            if group_key := self._get_group_key(photo):
                self._split_counts_by_group[group_key][photo.split] += 1

    def assign_split(self, photo: Photo, declared_split: str | None = None) -> None:
        """Set `photo.split`. A split that the user or the data set declares takes precedence."""
        photo.split = declared_split or self._select_split(photo)
        self.record_photos([photo])

    def _select_split(self, photo: Photo) -> str:
        group_key = self._get_group_key(photo)
        if group_key in self._split_counts_by_group:
            return self._split_counts_by_group[group_key].most_common(1)[0][0]
        duplicate_indices = np.flatnonzero(
            find_near_duplicates(photo.perceptual_hash, self._hashes[: len(self._splits)])
        )
        if len(duplicate_indices):
            return self._splits[duplicate_indices[0]]
        if group_key or photo.structure or photo.source_file:
            return self._planned_splits.get(group_key) or _select_smallest_split(self._split_counts, 1)
        return _select_split_by_hash(photo.sha256)

    def _get_group_key(self, photo: Photo) -> GroupKey:
        """Return the key of the photo's group, which is empty if it has none."""
        if photo.structure and self._dividing_field is None:
            return (photo.structure,)
        if photo.structure and self._dividing_field in ("element", "inspection"):
            return (photo.structure, getattr(photo, self._dividing_field))
        is_divided_report = self._dividing_field == "sha256" and photo.source_file.lower().endswith(PDF_SUFFIX)
        return ("", photo.source_directory, photo.source_file) if photo.source_file and not is_divided_report else ()

    def _plan_splits(self, incoming_photos: Sequence[Photo]) -> dict[GroupKey, str]:
        """Assign the new groups from largest to smallest, which keeps the splits closest to their fractions."""
        split_counts = self._split_counts.copy()
        planned_splits = {}
        for group_key, photo_count in Counter(map(self._get_group_key, incoming_photos)).most_common():
            if group_key and group_key not in self._split_counts_by_group:
                planned_splits[group_key] = _select_smallest_split(split_counts, photo_count)
                split_counts[planned_splits[group_key]] += photo_count
        return planned_splits


def _select_dividing_field(photos: Sequence[Photo]) -> str | None:
    """Return the field that divides the project's only structure or report, or None if structures stay whole."""
    photos = [photo for photo in photos if photo.structure or photo.source_file]
    if len({photo.structure or (photo.source_directory, photo.source_file) for photo in photos}) != 1:
        return None
    # Element first: two inspections of one element show the same defects.
    for field in ("element", "inspection"):
        if len({getattr(photo, field) for photo in photos}) > 1:
            return field
    return "sha256" if len(photos) >= MIN_PHOTOS_TO_SPLIT_BY_PHOTO else None


def _select_smallest_split(split_counts: Counter[str], photo_count: int) -> str:
    """Return the split that is furthest below its fraction once `photo_count` photos are added."""
    for required_split in ("train", "val"):
        if not split_counts[required_split]:
            return required_split
    total = split_counts.total() + photo_count
    return max(SPLIT_FRACTIONS, key=lambda split: SPLIT_FRACTIONS[split] * total - split_counts[split])


def _select_split_by_hash(sha256: str) -> str:
    position = int(sha256[:8], 16) / 16**8
    if position < SPLIT_FRACTIONS["train"]:
        return "train"
    return "val" if position < SPLIT_FRACTIONS["train"] + SPLIT_FRACTIONS["val"] else "test"


def get_photos_for_grouping(project: Project, after_id: int = 0) -> list[Photo]:
    """Return the photos with an id above `after_id`, oldest first, with the fields that SplitAssigner reads."""
    return list(
        Photo.objects.filter(project=project, pk__gt=after_id).only(*GROUPING_FIELDS, *SOURCE_FIELDS).order_by("pk")
    )


def count_photos_by_split(project: Project) -> dict[str, int]:
    counts = dict(project.photos.values_list("split").annotate(count=Count("pk")).order_by())
    return {split: counts.get(split, 0) for split in SPLIT_FRACTIONS}


def describe_split_caveat(project: Project) -> str:
    """Return a warning to show beside val scores, or "" if no structure is in both train and val."""
    structures = list(
        project.photos.exclude(structure="")
        .values("structure")
        .annotate(train_count=Count("pk", filter=Q(split="train")), val_count=Count("pk", filter=Q(split="val")))
        .filter(train_count__gt=0, val_count__gt=0)
        .order_by("structure")
        .values_list("structure", flat=True)
    )
    if not structures:
        return ""
    names = ", ".join(structures[:MAX_NAMED_STRUCTURES])
    if len(structures) > MAX_NAMED_STRUCTURES:
        names += f" and {len(structures) - MAX_NAMED_STRUCTURES:,} more"
    return f"Train and val both have photos of {names}, so scores may be higher than on an unseen structure."


@transaction.atomic
def reassign_splits(project: Project, user: User | None) -> int:
    """Assign every photo's split again from its current structure. Return the number of photos that moved."""
    lock_project(project.pk)
    photos = get_photos_for_grouping(project)
    assigner = SplitAssigner([], photos)
    moved_ids: dict[str, list[int]] = defaultdict(list)
    for photo in photos:
        previous_split = photo.split
        assigner.assign_split(photo)
        if photo.split != previous_split:
            moved_ids[photo.split].append(photo.pk)
    for split, photo_ids in moved_ids.items():
        for batch in batched(photo_ids, UPDATE_BATCH_SIZE, strict=False):
            Photo.objects.filter(pk__in=batch).update(split=split)
    moved_count = sum(map(len, moved_ids.values()))
    log_event(
        project, user, Action.SETTINGS, f"Reassigned the splits: {moved_count:,} of {len(photos):,} photos moved."
    )
    return moved_count
