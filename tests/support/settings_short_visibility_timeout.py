"""The product's settings, but Redis redelivers a task after one second in place of an hour."""

from gusset.settings import *  # noqa: F403

CELERY_BROKER_TRANSPORT_OPTIONS["visibility_timeout"] = 1  # noqa: F405
