"""The quantities of one inspection as a formset: a row for each known element, and one for another element."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from annotations.accounts.models import User
from annotations.photos.asset_metadata import MAX_ASSET_NAME_LENGTH
from annotations.reports.models import MAX_QUANTITY, Quantity, Unit
from annotations.reports.quantities import CONDITION_STATES, describe_sum_mismatch, get_default_unit, save_quantity
from annotations.reports.report import Report

AMOUNT_FIELDS = ("total", *CONDITION_STATES)
VALUE_FIELDS = ("unit", *AMOUNT_FIELDS)


def _create_amount_field(label: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=0, max_value=MAX_QUANTITY, required=False)


def _get_values(quantity: Quantity | None) -> dict[str, Any]:
    return {name: getattr(quantity, name) for name in VALUE_FIELDS} if quantity else {}


def _format_values(values: dict[str, Any]) -> str:
    """Return "100 ft (60, 30, 8, 2)", or an empty string for a row without numbers."""
    if values.get("total") is None:
        return ""
    return f"{values['total']} {values['unit']} ({', '.join(str(values[state]) for state in CONDITION_STATES)})"


def _normalize_element(element: str) -> str:
    return " ".join(element.casefold().split())


class QuantityForm(forms.Form):
    element = forms.CharField(max_length=MAX_ASSET_NAME_LENGTH)
    unit = forms.ChoiceField(choices=Unit.choices, initial=Unit.FEET)
    total = _create_amount_field("Total")
    cs1 = _create_amount_field("CS1 Good")
    cs2 = _create_amount_field("CS2 Fair")
    cs3 = _create_amount_field("CS3 Poor")
    cs4 = _create_amount_field("CS4 Severe")
    # The row as the page first showed it, to detect edits and a colleague's later entry.
    loaded_values = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.empty_permitted:
            self.fields["element"].label = "Another element"
        else:
            self.fields["element"].widget.attrs["readonly"] = True

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        has_amounts = any(values.get(name) is not None for name in AMOUNT_FIELDS)
        if self.errors or not (has_amounts or self.empty_permitted):
            return values
        if values["total"] is None:
            raise forms.ValidationError("Enter the element's total.")
        values |= {state: values[state] or 0 for state in CONDITION_STATES}
        if message := describe_sum_mismatch(values):
            raise forms.ValidationError(message)
        return values

    @property
    def is_edited(self) -> bool:
        return _format_values(self.cleaned_data) != self.cleaned_data.get("loaded_values", "")


class BaseQuantityFormSet(forms.BaseFormSet):
    """Validate and save it in one transaction that holds the project's lock."""

    def __init__(self, report: Report, data: QueryDict | None) -> None:
        self.report = report
        initial = None if data else [self._build_initial_row(element) for element in report.list_values("element")]
        super().__init__(data, initial=initial)

    @cached_property
    def stored_quantities(self) -> dict[str, Quantity]:
        return {quantity.element: quantity for quantity in self.report.quantities}

    def clean(self) -> None:
        if any(self.errors):
            return
        known_elements = {_normalize_element(element) for element in self.report.list_values("element")}
        for form in self.forms:
            if not form.is_edited:
                continue
            element = form.cleaned_data["element"]
            stored_values = _format_values(_get_values(self.stored_quantities.get(element)))
            if form.empty_permitted and _normalize_element(element) in known_elements:
                form.add_error(None, f'"{element}" already has its own row. Edit that row, after a reload if need be.')
            elif stored_values != form.cleaned_data["loaded_values"]:
                current_text = stored_values or "empty"
                form.add_error(None, f"This row became {current_text} after the page was loaded. Reload to edit it.")

    def save(self, user: User) -> None:
        for form in self.forms:
            if not form.is_edited:
                continue
            element = form.cleaned_data["element"]
            values = {name: form.cleaned_data[name] for name in VALUE_FIELDS}
            if values["total"] is None:
                self.stored_quantities[element].delete()
            else:
                save_quantity(self.report.project, user, **self.report.scope, element=element, **values)

    def _build_initial_row(self, element: str) -> dict[str, Any]:
        values = _get_values(self.stored_quantities.get(element))
        return {
            "element": element,
            "unit": get_default_unit(element),
            **values,
            "loaded_values": _format_values(values),
        }


QuantityFormSet: Any = forms.formset_factory(QuantityForm, BaseQuantityFormSet)
