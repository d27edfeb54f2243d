"""Scores how likely approved labels are to be wrong, given an out-of-fold prediction."""

import numpy as np

from annotations.schemes import Scheme
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.types import Example, Prediction

AREA_SMOOTHING = 0.01  # Fraction of the photo. Below it, a model and an annotator disagree by chance.


def compute_label_issue_score(example: Example, prediction: Prediction, scheme: Scheme) -> tuple[float, str]:
    """Return a score in [0, 1], and a sentence that describes the largest disagreement."""
    names = [f"no {scheme.subject}", *scheme.names]
    if prediction.tags is not None and example.tag:
        index = int(prediction.tags.argmax())
        reason = f"Tagged {names[example.tag]}; the model says {names[index + 1]} ({prediction.tags[index]:.0%})."
        return 1 - float(prediction.tags[example.tag - 1]), reason
    probabilities = np.asarray(prediction.probabilities)
    annotated = rasterize_example(example).astype(int)
    predicted = probabilities.argmax(0)
    # The margin is near zero where the model is uncertain, so those cells do not count against the annotator.
    margin = probabilities.max(0) - np.take_along_axis(probabilities, annotated[None], 0)[0]
    labeled_fraction = ((annotated > 0) | (predicted > 0)).mean()
    margin_by_pair = np.bincount((annotated * len(names) + predicted).ravel(), margin.ravel())
    annotated_label, predicted_label = divmod(int(margin_by_pair.argmax()), len(names))
    score = float(margin.mean() / (labeled_fraction + AREA_SMOOTHING))
    if annotated_label == predicted_label:
        return score, "The model agrees."
    fraction = ((annotated == annotated_label) & (predicted == predicted_label)).mean()
    return score, (
        f"{fraction:.1%} of the photo is labeled {names[annotated_label]} "
        f"where the model sees {names[predicted_label]}."
    )
