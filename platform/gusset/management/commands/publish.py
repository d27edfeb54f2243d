from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from annotations.api.serializers.learning import VersionSerializer
from annotations.learning.versions import publish_manually, resolve_version, set_pinned
from gusset.management.base import GussetCommand, add_project_option, get_project_by_name


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="VERSION", type=int, help="an id from `gusset models`")
        add_project_option(parser)
        parser.add_argument("--pin", action=BooleanOptionalAction, help="keep retraining from replacing it")

    def run(self, **options: Any) -> dict[str, Any]:
        version = resolve_version(get_project_by_name(options["project"]), str(options["id"]))
        publish_manually(version, None)
        if options["pin"] is not None:
            set_pinned(version, options["pin"], None)
        return VersionSerializer(version).data

    def print_result(self, result: dict[str, Any]) -> None:
        self.stdout.write(f"{result['name']} is published{' and pinned' * result['pinned']}.")
