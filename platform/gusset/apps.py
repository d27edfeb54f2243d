from importlib import import_module

from django.apps import AppConfig


class GussetConfig(AppConfig):
    name = "gusset"

    def ready(self) -> None:
        import_module("gusset.celery")
