from typing import Any

from annotations.maintenance.retention import prune_expired_data
from gusset.management.base import GussetCommand


class Command(GussetCommand):
    def run(self, **options: Any) -> dict[str, int]:
        return prune_expired_data()

    def print_result(self, result: dict[str, int]) -> None:
        self.print_table(("Pruned", "Count"), result.items())
