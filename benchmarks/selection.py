"""mIoU and Severe photos found against the label count, for the queue's order and for random order.

Heads are trained from scratch on a frozen encoder, because the pretrained one has been trained on the pool's photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from annotations.schemes import STEEL_CORROSION
from benchmarks.common import create_parser, create_scratch_directory, print_metrics
from benchmarks.import_pool import build_import_pool
from ml_worker.active_learning.image_quality import detect_quality_issue
from ml_worker.active_learning.ranking import LabeledPool, UnlabeledPool, rank_by_informativeness
from ml_worker.active_learning.uncertainty import compute_critical_probability, compute_uncertainty
from ml_worker.evaluation.metrics import MetricAccumulator
from ml_worker.evaluation.scores import PhotoScore, compute_confusion_matrix
from ml_worker.features.encoding import Encoder, find_encoder
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.pretrained.experiments import read_examples, save_frozen_encoder, train_new_segmenter
from ml_worker.types import Example

LABEL_COUNTS = (10, 20, 40, 80)
POOL_PHOTO_COUNT = 200  # The remaining training photos are the tuning set.
POOL_FRACTION_PER_SEED = 0.85
IMAGE_SIZE = 224
EPOCH_COUNT = 12


def compute_miou(segmenter: Segmenter, examples: Sequence[Example]) -> float:
    """Return the mIoU of the masks, before polygonization."""
    scores = []
    for example in examples:
        labels = segmenter.predict_probabilities(example.image_source).argmax(0)
        scores.append(PhotoScore(compute_confusion_matrix(rasterize_example(example), labels, STEEL_CORROSION)))
    return MetricAccumulator(scores, STEEL_CORROSION).compute_metric("miou")


def count_critical_photos(examples: Sequence[Example]) -> int:
    """Count distinct photos, so that the shots of one burst count once."""
    label = STEEL_CORROSION.critical_id
    return len({example.source for example in examples if any(region.label == label for region in example.regions)})


@dataclass(frozen=True)
class Simulation:
    pool: Sequence[Example]  # In random order.
    evaluation_examples: Sequence[Example]
    encoder: Encoder
    seed: int

    def train_segmenter(self, examples: Sequence[Example]) -> Segmenter:
        with create_scratch_directory() as directory:
            model = train_new_segmenter(examples, IMAGE_SIZE, directory, members=1, epochs=EPOCH_COUNT, seed=self.seed)
        return cast(Segmenter, model)

    def compute_curve(self, is_random: bool) -> list[tuple[float, int]]:
        """Return the mIoU and the number of Severe photos found at each of LABEL_COUNTS."""
        labeled_indices: list[int] = []
        history: list[tuple[float, float]] = []
        segmenter = None
        curve = []
        for label_count in LABEL_COUNTS:
            if is_random:
                labeled_indices = list(range(label_count))
            else:
                labeled_indices += self.select_photos(label_count, labeled_indices, segmenter, history)
            examples = [self.pool[index] for index in labeled_indices]
            segmenter = self.train_segmenter(examples)
            curve.append((compute_miou(segmenter, self.evaluation_examples), count_critical_photos(examples)))
        return curve

    def select_photos(
        self, total_count: int, labeled_indices: list[int], model: Segmenter | None, history: list[tuple[float, float]]
    ) -> list[int]:
        """Return the front of the queue, and append the corrections of its pre-fills to `history`."""
        features = [example.image_source.get_features(self.encoder) for example in self.pool]
        embeddings = np.array([entry.compute_embedding() for entry in features], np.float32)
        indices = [index for index in range(len(self.pool)) if index not in labeled_indices]
        predictions = [model.predict_maps(self.pool[index].image_source) for index in indices] if model else []
        pool = UnlabeledPool(
            names=[""] * len(indices),
            embeddings=embeddings[indices],
            uncertainties=np.array([compute_uncertainty(maps) for maps in predictions] or [np.nan] * len(indices)),
            critical_probabilities=np.array(
                [compute_critical_probability(maps, STEEL_CORROSION) for maps in predictions] or [0] * len(indices)
            ),
            quality_issues=np.array([detect_quality_issue(features[index].thumbnail) for index in indices]),
            is_held_out=np.zeros(len(indices), bool),
            random_keys=np.zeros(len(indices)),
        )
        labeled = LabeledPool(embeddings[labeled_indices], np.ones(len(labeled_indices), bool), history)
        positions = np.argsort(-rank_by_informativeness(pool, labeled)[0])[: total_count - len(labeled_indices)]
        for position in positions if predictions else ():
            labels = np.asarray(predictions[position].probabilities).argmax(0)
            error_fraction = (labels != rasterize_example(self.pool[indices[position]])).mean()
            history.append((pool.uncertainties[position], error_fraction))
        return [indices[position] for position in positions]


def main() -> None:
    parser = create_parser(__doc__, cache=True)
    parser.add_argument("--seeds", type=int, default=8, dest="seed_count")
    parser.add_argument("--pools", nargs="+", choices=("import", "curated"), default=("import", "curated"))
    parser.add_argument("--tuning", action="store_true", help="score on the training photos outside the pool, not val")
    arguments = parser.parse_args()
    training_examples = read_examples(arguments.data / "train", arguments.cache)
    save_frozen_encoder(IMAGE_SIZE, arguments.cache)
    encoder = find_encoder(arguments.cache)
    photos = training_examples[:POOL_PHOTO_COUNT]
    pools = {"import": build_import_pool(photos, arguments.cache), "curated": photos}
    evaluation_examples = (
        training_examples[POOL_PHOTO_COUNT:]
        if arguments.tuning
        else read_examples(arguments.data / "val", arguments.cache)
    )
    for pool_name in arguments.pools:
        pool = pools[pool_name]
        curves = []
        for seed in range(arguments.seed_count):
            indices = np.random.default_rng(seed).permutation(len(pool))[: int(POOL_FRACTION_PER_SEED * len(pool))]
            simulation = Simulation([pool[index] for index in indices], evaluation_examples, encoder, seed)
            curves.append([simulation.compute_curve(is_random) for is_random in (False, True)])
        for metric, (queue, random) in zip(("miou", "severe_found"), np.transpose(curves, (3, 1, 0, 2)), strict=True):
            print_metrics(
                f"{pool_name} pool: {metric}",
                labels=LABEL_COUNTS,
                queue=queue.mean(0).round(3).tolist(),
                random=random.mean(0).round(3).tolist(),
                standard_error_of_gain=((queue - random).std(0, ddof=1) / np.sqrt(len(queue))).round(3).tolist(),
            )


if __name__ == "__main__":
    main()
