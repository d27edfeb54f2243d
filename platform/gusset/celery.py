import os

from celery import Celery
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gusset.settings")

app = Celery("gusset", include=["ml_worker.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


@setup_logging.connect
def keep_django_logging(**kwargs: object) -> None:
    """Celery reconfigures logging unless this signal has a receiver."""
