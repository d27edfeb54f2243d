from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user, sign_in
from annotations.exceptions import GussetError
from annotations.projects.access import get_authorized_object_or_404, get_role
from annotations.projects.models import Invitation, Membership, Role
from annotations.web.forms.accounts import SignUpForm
from annotations.web.forms.projects import RoleForm
from annotations.workflows import membership as services


@require_POST
def change_member(request: HttpRequest, pk: int) -> HttpResponse:
    membership = get_authorized_object_or_404(request, Membership, pk, Role.OWNER)
    user = get_request_user(request)
    form = RoleForm(request.POST)
    if "remove" in request.POST:
        services.remove_member(membership, user)
        messages.success(request, f"Removed {membership.user.username}.")
    elif form.is_valid():
        services.change_role(membership, form.cleaned_data["role"], user)
        messages.success(request, f"The role of {membership.user.username} is {membership.get_role_display().lower()}.")
    else:
        raise GussetError("Choose a role.")
    if get_role(membership.project, user) < Role.OWNER:
        return redirect("projects")
    return redirect("settings", membership.project_id)


@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    invitation = get_authorized_object_or_404(request, Invitation, pk, Role.OWNER)
    services.revoke_invitation(invitation, get_request_user(request))
    messages.success(request, "The invitation no longer works.")
    return redirect("settings", invitation.project_id)


@login_not_required
def join_project(request: HttpRequest, token: str) -> HttpResponse:
    invitation = services.get_valid_invitation(token)
    form = None if request.user.is_authenticated else SignUpForm(request.POST or None)
    if request.method == "POST" and (form is None or form.is_valid()):
        with transaction.atomic():
            user = form.save() if form else get_request_user(request)
            services.accept_invitation(invitation, user)
        if form:
            sign_in(request, user)
        return redirect("project", invitation.project_id)
    has_role = form is None and get_role(invitation.project, get_request_user(request)) >= invitation.role
    return render(request, "projects/join.html", {"invitation": invitation, "form": form, "has_role": has_role})
