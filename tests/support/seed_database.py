"""Seeds a project with rows and no files: half its photos approved, half pre-filled, ten regions on each.

As a command, it takes a project name and a photo count.
"""

import os
import sys
from typing import Any

import numpy as np

BATCH_SIZE = 2000
VERTEX_COUNT = 20


def generate_regions(rng: np.random.Generator) -> list[dict[str, Any]]:
    angles = np.linspace(0, 2 * np.pi, VERTEX_COUNT, endpoint=False)
    rings = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(60, 90, (10, VERTEX_COUNT, 1))
    centers = [(200 + 300 * (index % 5), 300 + 500 * (index // 5)) for index in range(10)]
    return [
        {"label": index % 3 + 1, "polygons": [[(ring + center).round(1).tolist()]]}
        for index, (ring, center) in enumerate(zip(rings, centers, strict=True))
    ]


def seed_project(project: Any, count: int) -> None:
    from annotations.labelling.models import Annotation, Proposal, WorkItem
    from annotations.labelling.selectors import get_prefill_signature
    from annotations.photos.models import Photo
    from annotations.review.models import Review

    rng = np.random.default_rng(0)
    version = project.versions.last()
    signature = get_prefill_signature(project)
    shapes = [generate_regions(rng) for _ in range(20)]
    for start in range(0, count, BATCH_SIZE):
        photos = Photo.objects.bulk_create(
            Photo(
                project=project,
                sha256=f"{index:064x}",
                perceptual_hash=index,
                name=f"{index}.jpg",
                width=1600,
                height=1200,
                split="train",
                structure=f"Bridge {index % 40}",
            )
            for index in range(start, min(start + BATCH_SIZE, count))
        )
        proposals = Proposal.objects.bulk_create(
            Proposal(photo=photo, version=version, regions=shapes[photo.pk % 20]) for photo in photos[1::2]
        )
        annotations = Annotation.objects.bulk_create(
            Annotation(
                photo=photo,
                regions=shapes[photo.pk % 20],
                max_severity=3,
                idempotency_key="filled",
                duration_seconds=40,
                action_count=9,
            )
            for photo in photos[::2]
        )
        Review.objects.bulk_create(Review(annotation=annotation, decision="approved") for annotation in annotations)
        common = {
            "project": project,
            "prefill_signature": signature,
            "scored_version_id": version.pk,
            "max_severity": 3,
            "area_fraction": 0.1,
        }
        WorkItem.objects.bulk_create(
            [
                WorkItem(photo=proposal.photo, proposal=proposal, priority=rng.random(), uncertainty=0.1, **common)
                for proposal in proposals
            ]
            + [
                WorkItem(
                    photo=annotation.photo,
                    state="approved",
                    latest_annotation=annotation,
                    approved_annotation=annotation,
                    **common,
                )
                for annotation in annotations
            ]
        )


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "gusset.settings"
    django.setup()
    from annotations.projects.models import Project

    seed_project(Project.objects.get(name=sys.argv[1]), int(sys.argv[2]))
