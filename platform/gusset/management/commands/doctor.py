from argparse import ArgumentParser
from typing import Any

from gusset.doctor import CheckResult, check_local_liveness, run_health_checks, run_training_checks
from gusset.management.base import GussetCommand, show_progress_bar

MAX_ERROR_LENGTH = 500


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        modes = parser.add_mutually_exclusive_group()
        modes.add_argument("--alive", action="store_true", help="only check for a worker or scheduler on this host")
        modes.add_argument("--train", action="store_true", help="train and run each installed family for a few steps")

    def run(self, **options: Any) -> list[CheckResult]:
        if options["alive"]:
            return [check_local_liveness()]
        with show_progress_bar() as report_progress:
            return list((run_training_checks if options["train"] else run_health_checks)(report_progress))

    def print_result(self, result: list[CheckResult]) -> None:
        self.print_table(("Check", "Status", "Detail"), (list(row.values()) for row in result))

    def get_error_message(self, result: list[CheckResult]) -> str:
        return " ".join(row["detail"] for row in result if row["status"] == "problem")[:MAX_ERROR_LENGTH]
