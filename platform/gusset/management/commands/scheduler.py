from typing import Any

from gusset.management.base import GussetCommand
from gusset.scheduler import run_scheduler


class Command(GussetCommand):
    def run(self, **options: Any) -> None:
        run_scheduler()
