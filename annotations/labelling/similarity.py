"""Nearest-neighbor search over photo embeddings."""

import numpy as np
from django.db.models import Case, QuerySet, When

from annotations.labelling.models import WorkItem
from annotations.photos.models import Photo

MAX_SIMILAR_PHOTOS = 120


def find_similar_photos(photos: QuerySet[Photo], photo_id: int) -> QuerySet[Photo]:
    """Return those of `photos` that are most similar to `photo_id`, most similar first.

    Photos without an embedding, which the pre-fill job computes, are omitted.
    """
    embedded_items = WorkItem.objects.exclude(embedding=None)
    query_item = embedded_items.filter(pk=photo_id, project__in=photos.values("project")[:1])
    query_embedding = query_item.values_list("embedding", flat=True).first()
    rows = list(embedded_items.filter(photo__in=photos.values("pk")).values_list("pk", "embedding"))
    if query_embedding is None or not rows:
        return photos.none()
    photo_ids, buffers = zip(*rows, strict=True)
    embeddings = np.frombuffer(b"".join(buffers), np.float16).reshape(len(photo_ids), -1).astype(np.float32)
    similarities = embeddings @ np.frombuffer(query_embedding, np.float16)
    nearest_ids = [photo_ids[index] for index in np.argsort(-similarities)[:MAX_SIMILAR_PHOTOS]]
    ranks = Case(*(When(pk=pk, then=rank) for rank, pk in enumerate(nearest_ids)))
    return photos.filter(pk__in=nearest_ids).order_by(ranks)
