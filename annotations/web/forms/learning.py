import calendar
from collections.abc import Mapping
from typing import Any

from django import forms

from annotations.hyperparameters import Option
from annotations.learning.registry import get_supported_model_specs
from annotations.model_specs import ModelSpec
from annotations.projects.models import Project

PRESET_TITLES = {"auto": "Automatic (CPU or GPU)", "cpu": "For a CPU", "gpu": "For a GPU", "paper": "As in the paper"}
PRESET_PHRASES = {"gpu": "on a GPU", "paper": "in the paper"}
WEIGHTS_TITLES = {
    "published": "The published version",
    "pretrained": "The family's public pretrained weights",
    "starter": "The starter",
    "none": "Random weights",
}
PRESET_DEFAULT_TITLE = "From the preset"


class TrainingForm(forms.Form):
    """The settings of one family. `ModelSpec.validate_overrides` validates them."""

    use_required_attribute = False

    def __init__(self, spec: ModelSpec, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, prefix=spec.key)
        self.spec = spec
        self.fields["preset"] = forms.ChoiceField(choices=[(name, PRESET_TITLES[name]) for name in spec.preset_names])
        for option in spec.hyperparameters_class.get_options():
            is_weights = option.key == "weights"
            choices = WEIGHTS_TITLES if is_weights else {choice: choice for choice in spec.choices.get(option.key, ())}
            widget = (
                forms.Select(choices=[("", PRESET_DEFAULT_TITLE), *choices.items()])
                if choices
                else forms.NumberInput({"step": "any", "placeholder": PRESET_DEFAULT_TITLE})
            )
            self.fields[option.key] = forms.CharField(
                label="Start from" if is_weights else None, widget=widget, help_text=self._build_help_text(option)
            )

    def _build_help_text(self, option: Option) -> str:
        preset_values = {
            name: preset.get(option.key, self.spec.defaults[option.key]) for name, preset in self.spec.presets.items()
        }
        default = preset_values.get("cpu", self.spec.defaults[option.key])
        values = [f"Default {default}"]
        values += [f"{PRESET_PHRASES[name]} {value}" for name, value in preset_values.items() if value != default]
        return f"{option.description and f'{option.description}. '}{', '.join(values)}."

    def get_overrides(self) -> dict[str, str]:
        return {field.name: field.data for field in self if field.data}


class ScheduleForm(forms.ModelForm):
    retrain_days = forms.TypedMultipleChoiceField(
        label="Only on",
        choices=list(enumerate(calendar.day_abbr)),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = Project
        fields = ("retrain_after", "retrain_at", "retrain_days", "retrain_families")
        labels = {"retrain_after": "After this many new approved training photos", "retrain_at": "Or daily at"}
        widgets = {"retrain_at": forms.TimeInput({"type": "time"}, format="%H:%M")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(spec.key, spec.title) for spec in get_supported_model_specs(self.instance.scheme)]
        self.fields["retrain_families"] = forms.MultipleChoiceField(
            label="Models to retrain", choices=choices, widget=forms.CheckboxSelectMultiple
        )
