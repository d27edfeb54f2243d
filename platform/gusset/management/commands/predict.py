from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.exceptions import GussetError
from annotations.formats.dataset import Dataset
from annotations.formats.file_index import FileIndex
from annotations.formats.predictions import PREDICTION_FORMATS, write_predictions
from annotations.transfers.file_writers import open_directory_writer
from gusset.management.base import GussetCommand, add_project_option, get_project_by_name, show_progress_bar


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a photo, a folder or a zip")
        parser.add_argument(
            "--out", dest="output_directory", type=Path, metavar="DIR", required=True, help="no file is overwritten"
        )
        add_project_option(parser, required=False)
        parser.add_argument(
            "--model", metavar="FAMILY|VERSION", help="default: the project's pre-fill, or the pretrained segmenter"
        )
        parser.add_argument("--format", choices=PREDICTION_FORMATS, default="masks")

    def run(self, **options: Any) -> dict[str, Any]:
        from ml_worker.inference.standalone import predict_dataset
        from ml_worker.jobs.predictors import resolve_predictor

        input_path = options["path"].resolve()
        output_directory = options["output_directory"].resolve()
        format_key = options["format"]
        project = get_project_by_name(options["project"]) if options["project"] else None
        with FileIndex(input_path, output_directory) as file_index, show_progress_bar() as on_progress:
            predictor = resolve_predictor(project, options["model"])
            dataset = Dataset(file_index, predictor.scheme, photos_only=True)
            items = predict_dataset(dataset, predictor, format_key == "masks", on_progress)
            with open_directory_writer(output_directory) as write_file:
                photo_count = write_predictions(items, format_key, predictor.scheme, write_file)
        notices = [notice.to_json() for notice in dataset.notices]
        self.print_diagnostics(notices)
        if not photo_count:
            raise GussetError(f"No photo could be read from {input_path}.")
        return {"photos": photo_count, "model": predictor.name, "out": str(output_directory), "notices": notices}

    def print_result(self, result: dict[str, Any]) -> None:
        self.stdout.write(f"{result['model']} predicted {result['photos']} photos into {result['out']}.")
