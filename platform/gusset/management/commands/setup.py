from argparse import ArgumentParser
from typing import Any

from annotations.exceptions import GussetError
from annotations.learning.pretrained import get_pretrained_directory
from annotations.learning.registry import get_model_specs
from gusset.management.base import GussetCommand, add_settings_option, parse_key_value_pairs


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("family", choices=get_model_specs())
        parser.add_argument("--cuda", action="store_true", help="install for a GPU, even if none is visible now")
        add_settings_option(parser, "download the weights for these settings, such as preset=paper")

    def run(self, **options: Any) -> dict[str, Any]:
        from ml_worker.device import get_device
        from ml_worker.features.encoding import find_encoder
        from ml_worker.features.extraction import load_engine
        from ml_worker.features.weights import get_backbone_path
        from ml_worker.models.environments import create_environment, require_installed
        from ml_worker.pretrained.download import download_pretrained_weights

        spec = get_model_specs()[options["family"]]
        has_gpu = options["cuda"] or get_device().type == "cuda"
        settings = spec.resolve_settings(parse_key_value_pairs(options["overrides"], "--set"), has_gpu)
        capabilities = spec.get_capabilities(settings)
        result: dict[str, Any] = {"family": spec.key, "notices": []}
        if spec.conda_packages:
            result["environment"] = str(create_environment(spec, has_gpu))
        require_installed(spec)
        if capabilities.uses_shared_features:
            load_engine(find_encoder(get_pretrained_directory() / spec.key))
            result["backbone"] = str(get_backbone_path().parent)
        if capabilities.pretrained_weights:
            try:
                result["weights"] = str(download_pretrained_weights(capabilities.pretrained_weights))
            except GussetError as error:  # The family can still train from other weights.
                result["notices"].append({"level": "warning", "file": spec.key, "message": str(error)})
        self.print_diagnostics(result["notices"])
        return result

    def print_result(self, result: dict[str, Any]) -> None:
        exception = ", except for its pretrained weights" if result["notices"] else ""
        self.stdout.write(f"{result['family']} is ready{exception}.")
        for key in ("environment", "backbone", "weights"):
            if key in result:
                self.stdout.write(f"Its {key}: {result[key]}")
