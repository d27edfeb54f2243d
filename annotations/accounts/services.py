from typing import cast

from django.contrib.auth import login
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.forms import ModelForm
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_encode

from annotations.accounts.models import User
from annotations.exceptions import PermissionDeniedError

SETUP_TOKEN_LENGTH = 40


def get_request_user(request: HttpRequest) -> User:
    """Return the authenticated user. `LoginRequiredMiddleware` or DRF has already rejected anonymous requests."""
    return cast(User, request.user)


def sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, "django.contrib.auth.backends.ModelBackend")


def create_reset_path(user: User) -> str:
    """Return the path of a single-use password reset link, which expires after `PASSWORD_RESET_TIMEOUT`."""
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("reset", args=[encoded_id, default_token_generator.make_token(user)])


def has_owner() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def _get_setup_token() -> str:
    return salted_hmac("gusset.setup", "", algorithm="sha256").hexdigest()[:SETUP_TOKEN_LENGTH]


def get_setup_path() -> str | None:
    """Return the path of the link that creates the first superuser, or None if one exists."""
    return None if has_owner() else reverse("setup", args=[_get_setup_token()])


def check_setup_token(token: str) -> None:
    if has_owner() or not constant_time_compare(token, _get_setup_token()):
        raise PermissionDeniedError("This setup link is wrong, or has been used already. Sign in instead.")


@transaction.atomic
def create_owner(token: str, form: ModelForm) -> User:
    """Save a valid sign-up form as the installation's superuser."""
    check_setup_token(token)
    form.instance.is_superuser = True
    return form.save()
