from copy import copy
from typing import Any

from django import forms
from django.http import QueryDict

from annotations.exceptions import GussetError
from annotations.learning.registry import get_supported_model_specs
from annotations.learning.versions import get_published_versions
from annotations.projects.models import MAX_PROJECT_NAME_LENGTH, Project, Role
from annotations.schemes import STEEL_CORROSION
from annotations.workflows.create_project import SCHEME_CHOICES, resolve_scheme
from annotations.workflows.update_project import validate_prefill_family


class NewProjectForm(forms.Form):
    name = forms.CharField(max_length=MAX_PROJECT_NAME_LENGTH, widget=forms.TextInput({"autofocus": True}))
    scheme = forms.ChoiceField(label="Labels", choices=SCHEME_CHOICES, initial=STEEL_CORROSION.key)
    labels = forms.CharField(
        label="Label names",
        help_text="One on each line, mildest first.",
        required=False,
        widget=forms.Textarea({"rows": 4}),
    )
    prefill_family = forms.CharField(required=False)

    def clean_name(self) -> str:
        if Project.objects.filter(name=self.cleaned_data["name"]).exists():
            raise forms.ValidationError("A project already has this name.")
        return self.cleaned_data["name"]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        scheme_key = data.get("scheme", STEEL_CORROSION.key)
        if scheme_key != STEEL_CORROSION.key:
            data["prefill_family"] = None  # Its radio buttons are hidden, but still submitted.
        try:
            data["scheme"] = resolve_scheme(scheme_key, data.get("labels", "").splitlines())
        except GussetError as error:
            self.add_error("labels", str(error))
        return data


class SettingsForm(forms.ModelForm):
    """`changed_data` compares with the values that the page showed, so a stale tab reverts no other change."""

    class Meta:
        model = Project
        fields = ("name", "prefill_family", "queue_order", "allow_self_approval", "archived")
        labels = {
            "queue_order": "Order of the queue",
            "allow_self_approval": "Engineers may approve what they drew from scratch",
        }

    def __init__(self, data: QueryDict | None, project: Project) -> None:
        super().__init__(data, instance=copy(project))  # Validation assigns to the instance.
        published_families = get_published_versions(project).keys()
        choices = [
            (spec.key, spec.title if spec.key in published_families else f"{spec.title} (no published version)")
            for spec in get_supported_model_specs(project.scheme)
        ]
        self.fields["prefill_family"] = forms.ChoiceField(label="Pre-fill from", choices=choices)
        for name, field in self.fields.items():
            field.show_hidden_initial = data is None or self.add_initial_prefix(name) in data

    def clean_prefill_family(self) -> str:
        family = self.cleaned_data["prefill_family"]
        if "prefill_family" in self.changed_data:
            try:
                validate_prefill_family(self.instance, family)
            except GussetError as error:
                raise forms.ValidationError(str(error)) from None
        return family


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=int, initial=Role.ANNOTATOR)
