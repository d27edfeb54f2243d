from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.exceptions import GussetError
from annotations.formats.registry import WRITERS, get_writer
from annotations.labelling.snapshots import create_snapshot
from annotations.learning.versions import resolve_version
from annotations.transfers.export_job import log_export, write_export
from annotations.transfers.file_writers import delete_partial_directories, is_directory_empty, open_directory_writer
from annotations.workflows.photo_filter import filter_photos
from gusset.management.base import (
    GussetCommand,
    add_project_option,
    get_project_by_name,
    parse_key_value_pairs,
    show_progress_bar,
)


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)
        parser.add_argument("--format", choices=WRITERS, required=True)
        parser.add_argument(
            "--out", dest="output_directory", type=Path, metavar="DIR", required=True, help="a new or empty folder"
        )
        selection = parser.add_mutually_exclusive_group()
        selection.add_argument("--model", metavar="FAMILY|VERSION", help="the snapshot that this version trained on")
        selection.add_argument(
            "--filter",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="only matching photos, as in split=val or structure=B12",
        )
        parser.add_argument("--positions", action="store_true", help="put GPS positions in the manifest")

    def run(self, **options: Any) -> dict[str, Any]:
        project = get_project_by_name(options["project"])
        output_directory = options["output_directory"]
        get_writer(options["format"], project.scheme)
        if not is_directory_empty(output_directory):
            raise GussetError(f"{output_directory} isn't empty, and old files would mix with the new. Name another.")
        if not options["model"]:
            filters = parse_key_value_pairs(options["filter"], "--filter")
            snapshot = create_snapshot(project, filter_photos(project, filters))
        elif training_snapshot := resolve_version(project, options["model"]).snapshot:
            snapshot = training_snapshot
        else:
            raise GussetError("That is a pretrained version, which trained on none of this project's photos.")
        log_export(snapshot, options["format"], None, options["positions"])
        delete_partial_directories(output_directory)
        with show_progress_bar() as on_progress, open_directory_writer(output_directory) as write_file:
            result = write_export(snapshot, options["format"], write_file, on_progress, options["positions"])
        self.print_diagnostics(result["notices"])
        return {**result, "out": str(output_directory)}

    def print_result(self, result: dict[str, Any]) -> None:
        splits = ", ".join(f"{count} {split}" for split, count in result["splits"].items())
        self.stdout.write(f"Exported {result['photos']} approved photos ({splits}) to {result['out']}.")
