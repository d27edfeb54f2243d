from django.apps import AppConfig

from annotations.core.db import register_unicode_lookups


class AccountsConfig(AppConfig):
    name = "annotations.accounts"

    def ready(self) -> None:
        register_unicode_lookups()
