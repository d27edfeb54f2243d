"""Whether retraining on 20 photos helps. Each fold is a new project that starts from its out-of-fold segmenter."""

from dataclasses import replace
from typing import cast

import numpy as np

from benchmarks.common import create_parser, create_scratch_directory, print_metrics
from benchmarks.selection import compute_miou
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.pretrained.build import FOLD_COUNT, FOLD_SETTINGS, get_fold_directory
from ml_worker.pretrained.experiments import load_model, read_examples, train_model
from ml_worker.types import Example

TRAINING_PHOTO_COUNT = 20
LABEL_MAPPINGS = {"graded as the dataset": (1, 2, 3), "Poor graded as Fair": (1, 1, 3)}


def map_labels(example: Example, labels: tuple[int, ...]) -> Example:
    return replace(example, regions=[replace(region, label=labels[region.label - 1]) for region in example.regions])


def main() -> None:
    arguments = create_parser(__doc__, cache=True).parse_args()
    examples = read_examples(arguments.data / "train", arguments.cache)
    for name, labels in LABEL_MAPPINGS.items():
        rows = []
        for fold in range(FOLD_COUNT):
            project_examples = [map_labels(example, labels) for example in examples[fold::FOLD_COUNT]]
            training_examples = project_examples[:TRAINING_PHOTO_COUNT]
            fold_directory = get_fold_directory(arguments.cache, fold)
            initial = load_model("segmenter", fold_directory, members=FOLD_SETTINGS["members"])
            with create_scratch_directory() as directory:
                retrained = train_model(
                    "segmenter", training_examples, fold_directory, directory, members=FOLD_SETTINGS["members"]
                )
                held_out = project_examples[TRAINING_PHOTO_COUNT:]
                rows.append([compute_miou(cast(Segmenter, model), held_out) for model in (initial, retrained)])
        miou_before, miou_after = np.mean(rows, 0).tolist()
        improved_count = sum(after > before for before, after in rows)
        print_metrics(name, miou_before=miou_before, miou_after=miou_after, folds_that_gain=improved_count)


if __name__ == "__main__":
    main()
