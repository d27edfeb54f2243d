from argparse import ArgumentParser
from typing import Any

from annotations.api.serializers.learning import VersionSerializer
from annotations.model_specs import METRIC_TITLES
from gusset.management.base import GussetCommand, add_project_option, get_project_by_name


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)

    def run(self, **options: Any) -> Any:
        return VersionSerializer(get_project_by_name(options["project"]).versions.order_by("id"), many=True).data

    def print_result(self, result: list[dict[str, Any]]) -> None:
        def format_metrics(metrics: dict[str, Any]) -> str:
            return ", ".join(f"{title} {metrics[key]:.3f}" for key, title in METRIC_TITLES.items() if key in metrics)

        def format_photo_count(version: dict[str, Any]) -> str:
            return f"{version['metrics'].get('photos', 0):,}{' public' if version['starter'] else ''}"

        rows = (
            (
                version["id"],
                version["name"],
                version["stage"],
                format_photo_count(version),
                format_metrics(version["metrics"]),
            )
            for version in result
        )
        self.print_table(("Id", "Version", "Stage", "Val photos", "Scores"), rows)
