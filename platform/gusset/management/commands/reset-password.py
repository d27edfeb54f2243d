from argparse import ArgumentParser
from typing import Any

from annotations.accounts.models import User
from annotations.accounts.services import create_reset_path
from annotations.exceptions import GussetError
from gusset.management.base import GussetCommand


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def run(self, **options: Any) -> dict[str, str]:
        if user := User.objects.filter(username=options["username"]).first():
            return {"path": create_reset_path(user)}
        raise GussetError(f'No account has the username "{options["username"]}".')

    def print_result(self, result: dict[str, str]) -> None:
        self.stdout.write(f"Open this, after Gusset's address. It works once, for 3 days:\n  {result['path']}")
