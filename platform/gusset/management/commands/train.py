from argparse import ArgumentParser
from typing import Any

from annotations.api.serializers.learning import VersionSerializer
from annotations.learning.models import ModelVersion
from annotations.workflows.training import build_training_payload, get_training_job_key
from gusset.management.base import (
    GussetCommand,
    add_project_option,
    add_settings_option,
    get_project_by_name,
    parse_key_value_pairs,
    run_job,
)


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)
        parser.add_argument("--model", metavar="FAMILY", help="default: the segmenter, or the classifier for tags")
        add_settings_option(parser, "such as epochs=30 or preset=paper")

    def run(self, **options: Any) -> dict[str, Any]:
        project = get_project_by_name(options["project"])
        overrides = parse_key_value_pairs(options["overrides"], "--set")
        payload = build_training_payload(project, options["model"], overrides, allow_files=True)
        job = run_job("train", project, get_training_job_key(project, payload.family), **payload.to_json())
        return VersionSerializer(ModelVersion.objects.get(job=job)).data

    def print_result(self, result: dict[str, Any]) -> None:
        self.stdout.write(f"Version {result['id']} ({result['family']}): {result['stage']}. {result['reason']}")
