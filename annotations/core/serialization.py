"""Runs DRF serializers for the API, pages and commands."""

from collections.abc import Callable
from functools import cache
from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import BaseSerializer

from annotations.exceptions import GussetError

MAX_ERROR_COUNT = 5


def format_errors(detail: Any, prefix: str = "") -> list[str]:
    """Flatten DRF's nested errors into "field: message" lines."""
    if isinstance(detail, dict):
        return [line for key, value in detail.items() for line in format_errors(value, f"{key}: ")][:MAX_ERROR_COUNT]
    if isinstance(detail, list):
        return [line for value in detail for line in format_errors(value, prefix)]
    return [f"{prefix}{detail}"]


def validate_data(serializer_class: type[BaseSerializer], data: Any) -> Any:
    """Return the validated data, or raise a `GussetError`, which pages and commands display."""
    serializer = serializer_class(data=data)
    if not serializer.is_valid():
        raise GussetError(" ".join(format_errors(serializer.errors)))
    return serializer.validated_data


@cache
def _get_cached_serializer(serializer_class: Callable[[], BaseSerializer]) -> BaseSerializer:
    """Building the fields takes longer than using them, and an unbound serializer holds no request state."""
    return serializer_class()


def validate_request(serializer_class: Callable[[], BaseSerializer], request: Request) -> Any:
    """Return the validated body of `request`, or raise DRF's `ValidationError`."""
    return _get_cached_serializer(serializer_class).run_validation(request.data)


def serialize_instance(serializer_class: Callable[[], BaseSerializer], instance: Any) -> Any:
    return _get_cached_serializer(serializer_class).to_representation(instance)
