"""The `gusset` command. Django is loaded only after the subcommand is parsed, so `--help` is fast."""

import argparse
import gc
import os
import sys
from importlib import import_module
from importlib.metadata import version

GC_THRESHOLD = 100_000
COMMANDS = {
    "serve": "Start the web app, its workers and the scheduler",
    "import": "Import photos and their labels into a project",
    "export": "Write a project's approved photos and labels",
    "predict": "Run a model on a photo, a directory or a zip",
    "train": "Train a version, evaluate it, and publish it if it is better",
    "evaluate": "Score a model on a labeled directory",
    "compare": "Score a project's versions on the same val photos",
    "audit": "List the approved photos whose labels are most likely wrong",
    "queue": "List the photos to label next",
    "models": "List a project's model versions",
    "publish": "Publish a version by hand, or go back to an earlier one",
    "report": "Write an inspection report",
    "setup": "Install or download what a model family needs",
    "backup": "Copy the database and the files to a directory, while Gusset runs",
    "restore": "Fill an empty installation from a backup",
    "doctor": "Check the stored files, the broker, the workers, the GPU, the weights and training",
    "prune": "Delete old weights, features and exports, as the scheduler does each day",
    "reset-password": "Print a link with which someone sets a new password",
    "worker": "Run one worker by itself",
    "scheduler": "Run the scheduler by itself",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="gusset",
        description="Grade corrosion in bridge photos.",
        epilog="Data lives in $GUSSET_DATA, or else in your user data directory. See `gusset COMMAND --help` for more.",
    )
    parser.add_argument("--version", action="version", version=f"gusset {version('gusset-annotate')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    name = parser.parse_args(sys.argv[1:2]).command

    # Parsing polygons allocates many small lists. At the default threshold, garbage collection dominates it.
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gusset.settings")
    try:
        import_module("django").setup()
    except OSError as error:
        sys.exit(f"gusset: the data directory can't be used: {error}")
    import_module(f"gusset.management.commands.{name}").Command().run_from_argv(["gusset", *sys.argv[1:]])
