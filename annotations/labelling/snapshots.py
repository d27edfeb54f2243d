import hashlib
import json
from collections.abc import Iterator
from itertools import batched

from django.db.models import QuerySet

from annotations.exceptions import GussetError
from annotations.formats.records import SPLITS
from annotations.labelling.models import Annotation
from annotations.labelling.selectors import get_work_items
from annotations.learning.models import Snapshot
from annotations.photos.models import Photo
from annotations.projects.models import Project

QUERY_BATCH_SIZE = 64


def create_snapshot(project: Project, photos: QuerySet[Photo] | None = None) -> Snapshot:
    """Return the snapshot of the approved photos. Training would read an unlabeled photo as background."""
    items = get_work_items(project).filter(approved_annotation__isnull=False).order_by("photo_id")
    if photos is not None:
        items = items.filter(photo__in=photos.values("pk"))
    splits: dict[str, list[int]] = {split: [] for split in SPLITS}
    for split, annotation_id in items.values_list("photo__split", "approved_annotation_id"):
        splits[split].append(annotation_id)
    if not any(splits.values()):
        raise GussetError("No photo is approved yet. Approve some in review, or import labels as approved.")
    sha256 = hashlib.sha256(json.dumps(splits).encode()).hexdigest()
    return Snapshot.objects.get_or_create(project=project, sha256=sha256, defaults={"splits": splits})[0]


def iterate_annotations(snapshot: Snapshot, split: str, with_regions: bool = True) -> Iterator[Annotation]:
    """Yield the split's annotations with their photos, in bounded memory."""
    annotations = Annotation.objects.select_related("photo").order_by("photo_id")
    if not with_regions:
        annotations = annotations.defer("regions")
    for ids in batched(snapshot.splits[split], QUERY_BATCH_SIZE, strict=False):
        yield from annotations.filter(pk__in=ids)
