from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.utils.crypto import salted_hmac

BROWSER_KEY_LENGTH = 12


class User(AbstractUser):
    """A superuser owns the installation, and has the owner role in every project."""

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    @transaction.atomic
    def save(self, **kwargs: Any) -> None:
        # `set_password` sets `_password`. Whoever knew the old password may have created API tokens with it.
        if self.pk and self._password is not None:  # type: ignore[attr-defined]
            self.auth_token_set.all().delete()  # type: ignore[attr-defined]
        super().save(**kwargs)

    @property
    def browser_key(self) -> str:
        """The prefix of this user's `localStorage` keys. It differs between users and between installations."""
        return salted_hmac("gusset.browser", str(self.pk), algorithm="sha1").hexdigest()[:BROWSER_KEY_LENGTH]


class FormSubmission(models.Model):
    """A POST form that is being processed or has succeeded, recorded so that a duplicate has no effect."""

    idempotency_key = models.CharField(max_length=64, unique=True)
    redirect_url = models.TextField(blank=True, help_text="Empty while the request is in progress.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
