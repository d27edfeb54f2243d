"""Settings, URLs, the Celery app and the `gusset` command."""
