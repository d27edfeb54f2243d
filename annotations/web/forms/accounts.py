from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms

from annotations.accounts.models import User

PASSWORD_HELP_TEXT = "At least 8 characters, and not a common password."


class NameForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ("first_name",)
        labels = {"first_name": "Full name"}
        help_texts = {"first_name": "Shown beside your work, and in reports. Optional."}


class SignUpForm(auth_forms.UserCreationForm):
    class Meta(auth_forms.UserCreationForm.Meta):
        model = User
        fields = ("username", "first_name")
        labels = NameForm.Meta.labels
        help_texts = {"username": "", **NameForm.Meta.help_texts}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HELP_TEXT
        self.fields["password2"].help_text = ""
        self.fields["password2"].label = "Password again"


class SetPasswordForm(auth_forms.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP_TEXT
        self.fields["new_password2"].help_text = ""


class PasswordChangeForm(SetPasswordForm, auth_forms.PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["old_password"].widget.attrs["autofocus"]  # The form is at the bottom of its page.


class AccountActionForm(forms.Form):
    """Without `active`, it requests a password reset link."""

    person = forms.ModelChoiceField(User.objects.filter(is_superuser=False))
    active = forms.ChoiceField(choices=[("yes", "Reopen"), ("no", "Close")], required=False)
