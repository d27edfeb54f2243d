"""Granting and ending access to projects: invitations, roles, and closed accounts."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.exceptions import GussetError, PermissionDeniedError
from annotations.projects.access import get_role
from annotations.projects.models import Invitation, Membership, Project, Role
from annotations.projects.services import lock_project

INVITATION_LIFETIME = timedelta(days=7)
INVITATION_TOKEN_BYTES = 24
INVALID_INVITATION_MESSAGE = "This invitation has expired, been used or been revoked. Ask an owner for a new link."


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _format_role(role: int) -> str:
    return Role(role).label.lower()


@transaction.atomic
def create_invitation(project: Project, role: int, creator: User) -> str:
    """Return the token of a new single-use invitation. Only its hash is stored."""
    # A superuser needs no membership, but from now on must count as a colleague in `is_sole_contributor`.
    project.memberships.get_or_create(user=creator, defaults={"role": Role.OWNER})
    token = secrets.token_urlsafe(INVITATION_TOKEN_BYTES)
    expires_at = timezone.now() + INVITATION_LIFETIME
    project.invitations.create(role=role, token_digest=_hash_token(token), created_by=creator, expires_at=expires_at)
    log_event(project, creator, Action.MEMBERSHIP, f"Created an invitation to join as {_format_role(role)}.")
    return token


def get_valid_invitations() -> QuerySet[Invitation]:
    """Return the unexpired invitations whose creator could still create them."""
    ownership = Membership.objects.filter(project=OuterRef("project"), user=OuterRef("created_by"), role=Role.OWNER)
    is_authorized = Q(created_by__is_active=True) & (Q(created_by__is_superuser=True) | Exists(ownership))
    return Invitation.objects.filter(is_authorized, expires_at__gt=timezone.now())


def get_valid_invitation(token: str) -> Invitation:
    if invitation := get_valid_invitations().filter(token_digest=_hash_token(token)).first():
        return invitation
    raise PermissionDeniedError(INVALID_INVITATION_MESSAGE)


@transaction.atomic
def revoke_invitation(invitation: Invitation, actor: User) -> None:
    invitation.delete()
    text = f"Revoked an invitation to join as {_format_role(invitation.role)}."
    log_event(invitation.project, actor, Action.MEMBERSHIP, text)


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Give `user` the invitation's role. If theirs is at least as high, nothing changes and the link stays valid."""
    project = lock_project(invitation.project_id)
    if not get_valid_invitations().filter(pk=invitation.pk).exists():
        raise PermissionDeniedError(INVALID_INVITATION_MESSAGE)
    if get_role(project, user) >= invitation.role:
        return
    invitation.delete()
    project.memberships.update_or_create(user=user, defaults={"role": invitation.role})
    text = f"Joined as {_format_role(invitation.role)}, invited by {invitation.creator_name}."
    log_event(project, user, Action.MEMBERSHIP, text)


@transaction.atomic
def change_role(membership: Membership, role: int, actor: User) -> None:
    if role == membership.role:
        return
    _end_privileges(membership, role)
    membership.role = role
    membership.save(update_fields=["role"])
    log_event(membership.project, actor, Action.MEMBERSHIP, f"Made {membership.user.username} {_format_role(role)}.")


@transaction.atomic
def remove_member(membership: Membership, actor: User) -> None:
    """End a membership. The member's annotations and reviews stay."""
    _end_privileges(membership, Role.VIEWER)
    membership.delete()
    log_event(membership.project, actor, Action.MEMBERSHIP, f"Removed {membership.user.username}.")


@transaction.atomic
def set_account_active(user: User, is_active: bool, actor: User) -> None:
    """Close or reopen an account. Reopening revives none of its invitations."""
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    if not is_active:
        Invitation.objects.filter(created_by=user).delete()
        for membership in user.memberships.select_related("project"):
            _release_work_items(membership)
    log_account_event(user, actor, f"{'Reopened' if is_active else 'Closed'} the account of {user.username}.")


def log_account_event(user: User, actor: User, text: str) -> None:
    """Log `text` in each project of which `user` is a member."""
    for membership in user.memberships.select_related("project"):
        log_event(membership.project, actor, Action.MEMBERSHIP, text)


def _end_privileges(membership: Membership, new_role: int) -> None:
    project = lock_project(membership.project_id)  # Otherwise two owners could leave concurrently.
    if new_role < Role.OWNER:
        other_owners = project.memberships.filter(role=Role.OWNER, user__is_active=True).exclude(pk=membership.pk)
        if membership.role == Role.OWNER and not other_owners.exists():
            raise GussetError("A project needs an owner. Make someone else one first.")
        project.invitations.filter(created_by=membership.user).delete()
    if new_role < Role.ANNOTATOR:
        _release_work_items(membership)


def _release_work_items(membership: Membership) -> None:
    items = membership.project.items
    items.filter(assignee=membership.user).update(assignee=None)
    items.filter(lease_owner=membership.user).update(lease_owner=None, lease_expires_at=None)
