"""The base of every command: a migrated database, progress on stderr, --json on stdout, and plain errors."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from annotations.exceptions import GussetError
from annotations.jobs.models import Job
from annotations.jobs.runner import run_job_inline
from annotations.maintenance.migrate import migrate_database
from annotations.projects.models import Project
from annotations.schemes import Scheme, UnknownClassesError
from gusset.cli import COMMANDS

DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color"}


class GussetCommand(BaseCommand):
    requires_system_checks = ()

    def run(self, **options: Any) -> Any:
        """Do the work, and return the document that --json prints."""
        raise NotImplementedError

    def print_result(self, result: Any) -> None:
        """Print the result as text."""

    def get_error_message(self, result: Any) -> str:
        """Return the reason to exit non-zero after printing `result`, or "" for success."""
        return ""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.help = COMMANDS[subcommand]
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON document")
        for action in parser._actions:
            if action.dest in DJANGO_OPTIONS:
                action.help = SUPPRESS
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            migrate_database()
            result = self.run(**options)
        except UnknownClassesError as error:
            raise CommandError(f'{error} Map each one, as in --map "{error.names[0]}=LABEL", or to none.') from None
        except (GussetError, OSError) as error:
            raise CommandError(str(error)) from None
        except OperationalError as error:
            raise CommandError(f"The database can't be used: {error}") from None
        except KeyboardInterrupt:
            raise CommandError("Stopped.", returncode=130) from None
        if options["json"]:
            self.stdout.write(json.dumps(result))
        else:
            self.print_result(result)
        if error_message := self.get_error_message(result):
            raise CommandError(escape_control_characters(error_message))

    def print_table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(*headings, box=None, header_style="bold")
        for row in rows:
            table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
        Console(width=None if sys.stdout.isatty() else 200).print(table)

    def print_diagnostics(self, notices: Iterable[Mapping[str, object]]) -> None:
        for notice in notices:
            print(
                escape_control_characters(f"{notice['level']}: {notice['file']}: {notice['message']}"), file=sys.stderr
            )


def escape_control_characters(value: object) -> str:
    """File names may contain terminal escape sequences."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in str(value))


def add_project_option(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--project", metavar="NAME", required=required)


def add_limit_option(parser: ArgumentParser) -> None:
    def parse_count(text: str) -> int:
        if not text.isdecimal():
            raise ArgumentTypeError("it takes a whole number, and can't be negative")
        return int(text)

    parser.add_argument("--limit", type=parse_count, metavar="N", help="default: all")


def add_mapping_option(parser: ArgumentParser) -> None:
    help_text = "say which label an unknown class name means; LABEL may be none"
    parser.add_argument("--map", action="append", default=[], metavar="NAME=LABEL", help=help_text)


def parse_key_value_pairs(values: Iterable[str], option: str) -> dict[str, str]:
    """Split each NAME=VALUE at its first "=": these names never contain one, and values may."""
    if invalid_values := [value for value in values if "=" not in value]:
        raise GussetError(f'{option} takes NAME=VALUE, not "{invalid_values[0]}".')
    return dict(value.split("=", 1) for value in values)


def parse_class_mapping(values: Iterable[str], scheme: Scheme) -> dict[str, str]:
    """Split each NAME=LABEL of --map before the label. Both class names and labels may contain "="."""
    mapping = {}
    for value in values:
        if "=" not in value:
            raise GussetError(f'--map takes NAME=LABEL, not "{value}".')
        suffixes = [name for name in scheme.names if value.casefold().endswith(f"={name.casefold()}")]
        class_name, *label_parts = value.rsplit("=", 1 + max((name.count("=") for name in suffixes), default=0))
        mapping[class_name] = "=".join(label_parts)
    return mapping


def get_project_by_name(name: str) -> Project:
    if project := Project.objects.filter(name=name.strip()).first():
        return project
    project_names = ", ".join(Project.objects.values_list("name", flat=True)) or "none yet; `gusset import` creates one"
    raise GussetError(f'There is no project "{name}". Projects in {settings.GUSSET_DATA}: {project_names}.')


@contextmanager
def show_progress_bar() -> Iterator[Callable[[float, str], None]]:
    columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
    console = Console(stderr=True)
    last_decile = -1
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def report_progress(fraction: float, message: str) -> None:
            nonlocal last_decile
            bar.update(task, completed=fraction, description=message)
            if bar.disable and int(fraction * 10) != last_decile:
                last_decile = int(fraction * 10)
                print(f"{fraction:4.0%} {message}", file=sys.stderr)

        yield report_progress


def run_job(kind: str, project: Project, key: str | None = None, **payload: Any) -> Job:
    with show_progress_bar() as report_progress:
        return run_job_inline(kind, project, payload, key, report_progress)


def add_settings_option(parser: ArgumentParser, help_text: str) -> None:
    parser.add_argument("--set", dest="overrides", action="append", default=[], metavar="KEY=VALUE", help=help_text)
