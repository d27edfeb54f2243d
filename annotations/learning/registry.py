"""The registry of model families."""

import pkgutil
from functools import cache
from importlib import import_module

from django.conf import settings

from annotations.exceptions import GussetError
from annotations.model_specs import ModelSpec
from annotations.schemes import Scheme


@cache
def get_model_specs() -> dict[str, ModelSpec]:
    """Return every family by key, in display order. Importing their specifications doesn't import torch."""
    package = import_module(settings.GUSSET_MODELS_PACKAGE)
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.ispkg]
    specs: list[ModelSpec] = [import_module(f"{package.__name__}.{name}").SPEC for name in names]
    return {spec.key: spec for spec in sorted(specs, key=lambda spec: spec.order)}


def get_supported_model_specs(scheme: Scheme) -> list[ModelSpec]:
    return [spec for spec in get_model_specs().values() if spec.supports_scheme(scheme)]


def resolve_model_spec(scheme: Scheme, family: str | None) -> ModelSpec:
    """Return the named family, or the scheme's default. Raise GussetError if it doesn't support the scheme."""
    specs = {spec.key: spec for spec in get_supported_model_specs(scheme)}
    if family and family not in specs:
        raise GussetError(f'There is no model family "{family}" for these labels. Choose {" or ".join(specs)}.')
    return specs[family or next(iter(specs))]
