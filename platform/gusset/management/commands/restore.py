from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.maintenance.backup import BackupResult, restore_backup
from gusset.management.base import show_progress_bar
from gusset.management.commands import backup


class Command(backup.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("backup", type=Path, help="a backup's directory, or one of the database zips in it")

    def run(self, **options: Any) -> BackupResult:
        with show_progress_bar() as report_progress:
            return restore_backup(options["backup"].resolve(), report_progress)
