from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.maintenance.backup import BackupResult, create_backup
from gusset.management.base import GussetCommand, show_progress_bar

MAX_LISTED_FILES = 10


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("directory", type=Path, help="reuse it: only new and damaged files are copied")

    def run(self, **options: Any) -> BackupResult:
        with show_progress_bar() as report_progress:
            return create_backup(options["directory"].resolve(), report_progress)

    def print_result(self, result: BackupResult) -> None:
        self.stdout.write(
            "{database}: {rows:,} rows and {files:,} files, of which {copied:,} were copied now.".format(**result)
        )

    def get_error_message(self, result: BackupResult) -> str:
        names = ", ".join(result["damaged"][:MAX_LISTED_FILES])
        return names and f"All else was copied, but {len(result['damaged']):,} files are missing or damaged: {names}"
