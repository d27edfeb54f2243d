"""Renders a version's model card as Markdown."""

import re

from django.template.loader import render_to_string

from annotations.learning.metric_tables import build_label_rows, build_overall_rows
from annotations.learning.models import ModelVersion
from annotations.learning.splits import describe_split_caveat

MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&]|(?<!\w)_|_(?!\w)")


def escape_markdown(value: object) -> str:
    """Escape a user's text for use inside a Markdown line or table cell."""
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(str(value).split()))


def render_model_card(version: ModelVersion) -> str:
    scheme = version.project.scheme
    context = {
        "version": version,
        "project_name": escape_markdown(version.project),
        "label_names": [escape_markdown(name) for name in scheme.names],
        "initial_weights_name": escape_markdown(version.initial_weights_name),
        "settings": escape_markdown("; ".join(f"{key}={value}" for key, value in version.public_settings.items())),
        "split_caveat": escape_markdown(describe_split_caveat(version.project)) if version.snapshot else "",
        "overall_rows": build_overall_rows([version.metrics, version.test_metrics], scheme),
        "label_rows": build_label_rows(version.metrics, scheme),
    }
    return render_to_string("learning/card.md", context)
