"""The weights that ship with Gusset, so that a project's first photo is pre-filled."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from annotations.learning.models import ModelVersion, Stage
from annotations.learning.registry import get_supported_model_specs
from annotations.learning.weights import store_weights
from annotations.projects.models import Project
from annotations.schemes import CORROSION_TAGS, STEEL_CORROSION


def get_pretrained_directory() -> Path:
    return Path(import_module(settings.GUSSET_STARTERS_PACKAGE).__path__[0])


@cache
def load_pretrained_manifest() -> dict[str, Any]:
    """Return the manifest that `ml_worker.pretrained.build` writes."""
    return json.loads((get_pretrained_directory() / "manifest.json").read_text())


def install_pretrained_versions(project: Project) -> None:
    """Create the project's published version 0 of each pretrained model. The weights are copied into storage."""
    if project.scheme.key not in (STEEL_CORROSION.key, CORROSION_TAGS.key):
        return
    for spec in get_supported_model_specs(project.scheme):
        if spec.key in load_pretrained_manifest()["families"]:
            fields = _store_pretrained_model(project, spec.key)
            project.versions.create(family=spec.key, number=0, stage=Stage.PUBLISHED, **fields)


def upgrade_pretrained_versions() -> None:
    """Replace an earlier release's pretrained models in projects that have neither retrained nor pinned one.

    A project's models are replaced together, because they share an encoder.
    """
    manifest = load_pretrained_manifest()
    versions = ModelVersion.objects.filter(family__in=manifest["families"])
    customized = versions.filter(Q(number__gt=0) | Q(pinned=True), project=OuterRef("project"))
    outdated = versions.filter(~Exists(customized)).exclude(code_version__endswith=f"+{manifest['revision']}")
    for version in outdated.select_related("project"):
        fields = _store_pretrained_model(version.project, version.family)
        with transaction.atomic():
            ModelVersion.objects.filter(pk=version.pk).update(**fields)
            version.results.all().delete()
            version.publications.create(reason="Replaced by the pretrained model of a newer release.")


def _store_pretrained_model(project: Project, family: str) -> dict[str, Any]:
    """Store the family's weights, and return the field values of its `ModelVersion`."""
    manifest = load_pretrained_manifest()
    return {
        "settings": manifest["families"][family]["settings"],
        "code_version": f"{settings.GUSSET_VERSION}+{manifest['revision']}",
        "initial_weights_name": "DINOv2-small",
        "weights_sha256": store_weights(get_pretrained_directory() / family, manifest["trained_on"]),
        "pruned": False,
        "metrics": manifest["families"][family]["metrics"] if project.scheme.has_regions else {},
        "reason": "Ships with Gusset. Its scores are from public Virginia DOT photos, not from this project's.",
    }
