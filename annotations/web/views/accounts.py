from http import HTTPStatus
from typing import Any

from axes.utils import reset as reset_login_attempts
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from knox.models import AuthToken

from annotations.accounts.models import User
from annotations.accounts.services import check_setup_token, create_owner, create_reset_path, get_request_user, sign_in
from annotations.exceptions import PermissionDeniedError
from annotations.web.forms.accounts import AccountActionForm, NameForm, PasswordChangeForm, SetPasswordForm, SignUpForm
from annotations.workflows.membership import log_account_event, set_account_active


@login_not_required
def create_owner_account(request: HttpRequest, token: str) -> HttpResponse:
    check_setup_token(token)
    form = SignUpForm(request.POST or None)
    if form.is_valid():
        sign_in(request, create_owner(token, form))
        return redirect("projects")
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def edit_account(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    password_form = PasswordChangeForm(user, request.POST if "old_password" in request.POST else None)
    if password_form.is_valid():
        update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password is changed. Your API tokens and other sessions have ended.")
        return redirect("account")
    name_form = NameForm(request.POST if "first_name" in request.POST else None, instance=user)
    if name_form.is_valid():
        name_form.save()
        messages.success(request, "Your name is saved.")
        return redirect("account")
    new_token = AuthToken.objects.create(user)[1] if "new_token" in request.POST else None
    context = {
        "password_form": password_form,
        "name_form": name_form,
        "new_token": new_token,
        "tokens": AuthToken.objects.filter(user=user).order_by("created"),
    }
    return render(request, "accounts/account.html", context, status=HTTPStatus.CREATED if new_token else HTTPStatus.OK)


@require_POST
def revoke_token(request: HttpRequest, key: str) -> HttpResponse:
    AuthToken.objects.filter(user=request.user, token_key=key).delete()
    messages.success(request, "The token no longer works.")
    return redirect("account")


class PasswordResetView(PasswordResetConfirmView):
    template_name = "accounts/reset.html"
    form_class = SetPasswordForm
    success_url = reverse_lazy("sign-in")

    def form_valid(self, form: Any) -> HttpResponse:
        reset_login_attempts(username=form.user.username)
        messages.success(self.request, "Your password is set. Sign in with it.")
        return super().form_valid(form)


@never_cache
def manage_accounts(request: HttpRequest) -> HttpResponse:
    """For the superuser only: a reset link would give a project's owner access to the user's other projects."""
    superuser = get_request_user(request)
    if not superuser.is_superuser:
        raise PermissionDeniedError("Only the installation's owner manages accounts.")
    context: dict[str, Any] = {"accounts": User.objects.order_by("username")}
    form = AccountActionForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/people.html", context)
    account = form.cleaned_data["person"]
    if form.cleaned_data["active"]:
        set_account_active(account, form.cleaned_data["active"] == "yes", superuser)
        return redirect("people")
    log_account_event(account, superuser, f"Created a password reset link for {account.username}.")
    context |= {"link": request.build_absolute_uri(create_reset_path(account)), "recipient": account}
    return render(request, "accounts/people.html", context, status=HTTPStatus.CREATED)
