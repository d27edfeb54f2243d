"""Changing a project's settings and schedule, from pages and from the API."""

import calendar
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.exceptions import GussetError
from annotations.learning.registry import get_model_specs, resolve_model_spec
from annotations.learning.versions import get_published_versions, request_prefill
from annotations.projects.models import Project, QueueOrder
from annotations.projects.services import lock_project

SETTING_TITLES = {
    "name": "Name",
    "prefill_family": "Pre-fill model",
    "queue_order": "Queue order",
    "allow_self_approval": "Self-approval",
    "retrain_after": "Approvals before retraining",
    "retrain_at": "Daily retraining time",
    "retrain_days": "Retraining days",
    "retrain_families": "Retrained models",
}


@transaction.atomic
def update_project(project_id: int, user: User, values: Mapping[str, Any]) -> Project:
    """Save and log those of `values`, by field name, that differ from the stored ones. Return the updated project."""
    project = lock_project(project_id)
    changes = {name: value for name, value in values.items() if value != getattr(project, name)}
    for family in changes.get("retrain_families", ()):
        resolve_model_spec(project.scheme, family)
    if "prefill_family" in changes:
        validate_prefill_family(project, changes["prefill_family"])
    for name, value in changes.items():
        _log_change(project, user, name, value)
        setattr(project, name, value)
    project.save(update_fields=changes)
    if changes.keys() & {"prefill_family", "queue_order"}:
        request_prefill(project)
    return project


def validate_prefill_family(project: Project, family: str) -> None:
    """Raise a `GussetError` unless `family` has a published version in `project`."""
    model_spec = resolve_model_spec(project.scheme, family)
    if family not in get_published_versions(project):
        raise GussetError(f"{model_spec.title} has no published version to pre-fill from. Train and publish one first.")


def _log_change(project: Project, user: User, name: str, value: Any) -> None:
    if name == "archived":
        log_event(project, user, Action.ARCHIVING, "Archived the project." if value else "Unarchived the project.")
        return
    title = SETTING_TITLES.get(name, name)
    old_text = _format_setting(name, getattr(project, name))
    log_event(project, user, Action.SETTINGS, f"{title}: changed from {old_text} to {_format_setting(name, value)}.")


def _format_setting(name: str, value: Any) -> str:
    match name, value:
        case _, None | False:
            return "off"
        case _, True:
            return "on"
        case "prefill_family", _:
            return get_model_specs()[value].title
        case "retrain_families", _:
            return ", ".join(get_model_specs()[family].title for family in value) or "none"
        case "queue_order", _:
            return f'"{QueueOrder(value).label}"'
        case "retrain_at", _:
            return f"{value:%H:%M}"
        case "retrain_days", _:
            return ", ".join(calendar.day_abbr[day] for day in value) or "every day"
        case _:
            return f'"{value}"' if isinstance(value, str) else str(value)
