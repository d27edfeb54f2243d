from collections.abc import Iterable

from annotations.accounts.models import User
from annotations.activity.models import Action, Event
from annotations.projects.models import Project


def log_event(project: Project, user: User | None, action: str, text: str) -> None:
    """Append to the activity log. Call it in the transaction that makes the change.

    Args:
        user: None for the scheduler, a worker or a command.
        action: A value of `Action`.
    """
    log_events(project, user, action, [text])


def log_events(project: Project, user: User | None, action: str, texts: Iterable[str]) -> None:
    """Append one event for each of `texts`, in one query."""
    Event.objects.bulk_create(Event(project=project, user=user, action=Action(action), text=text) for text in texts)
