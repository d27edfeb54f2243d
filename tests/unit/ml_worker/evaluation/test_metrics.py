"""The evaluator, against pycocotools and scikit-learn."""

import numpy as np
import pytest
import shapely
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import accuracy_score, f1_score

from annotations.geometry.regions import Region, deserialize_regions
from annotations.schemes import CONCRETE_DAMAGE, STEEL_CORROSION
from ml_worker.evaluation.metrics import summarize_scores
from ml_worker.evaluation.scores import GRID, convert_to_detections, score_photo
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.types import Detections, Example, Prediction
from tests.support.synthetic import build_square_region, generate_blob

IMAGE_SOURCE = MemoryImageSource(GRID, None)


def build_region(points, label, score=None):
    return Region(int(label), shapely.MultiPolygon([shapely.Polygon(points).convex_hull]), score=score)


def generate_photo_regions(rng):
    """Includes offset, duplicate and mislabeled predictions, and photos with no regions."""
    blobs = [
        (generate_blob(rng, rng.uniform(90, 360, 2), rng.uniform(20, 70)), rng.integers(1, 4))
        for _ in range(rng.integers(6))
    ]
    predictions = [
        build_region(points + rng.normal(0, 6, 2), label if rng.random() < 0.8 else rng.integers(1, 4), rng.random())
        for points, label in blobs
        for _ in range(rng.integers(3))
    ]
    predictions += [
        build_region(generate_blob(rng, rng.uniform(90, 360, 2), 30), 2, rng.random()) for _ in range(rng.integers(2))
    ]
    return [build_region(*blob) for blob in blobs], predictions


def build_coco_records(detections, image):
    return [
        {
            "image_id": image,
            "category_id": int(label),
            "score": float(score),
            "bbox": (np.r_[box[:2], box[2:] - box[:2]] * GRID[0]).tolist(),
            "segmentation": coco_mask.encode(np.asfortranarray(mask, np.uint8)),
            "area": int(mask.sum()),
            "iscrowd": 0,
        }
        for label, score, box, mask in zip(
            detections.labels, detections.scores, detections.boxes, detections.masks, strict=True
        )
    ]


def evaluate_with_pycocotools(truths, predictions, kind):
    datasets = []
    for photos in (truths, predictions):
        records = [
            record for image, detections in enumerate(photos) for record in build_coco_records(detections, image)
        ]
        datasets.append(COCO())
        datasets[-1].dataset = {
            "images": [{"id": image, "width": GRID[0], "height": GRID[1]} for image in range(len(photos))],
            "categories": [{"id": label} for label in (1, 2, 3)],
            "annotations": [record | {"id": number} for number, record in enumerate(records, 1)],
        }
        datasets[-1].createIndex()
    evaluation = COCOeval(*datasets, kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


@pytest.mark.parametrize("seed", range(3))
def test_detection_metrics_match_pycocotools(seed):
    rng = np.random.default_rng(seed)
    photos = [generate_photo_regions(rng) for _ in range(15)]
    scores = [
        score_photo(Example(IMAGE_SOURCE, truth), Prediction(predictions), STEEL_CORROSION)
        for truth, predictions in photos
    ]
    metrics = summarize_scores(scores, STEEL_CORROSION)
    datasets = [[convert_to_detections(photo[index], GRID, STEEL_CORROSION) for photo in photos] for index in (0, 1)]
    for kind, iou_type in (("mask", "segm"), ("box", "bbox")):
        reference = evaluate_with_pycocotools(*datasets, iou_type)
        assert 0.1 < reference.stats[1] < 0.9
        assert [metrics[f"{kind}_map50_95"], metrics[f"{kind}_map50"]] == pytest.approx(reference.stats[:2], abs=1e-4)
        assert list(metrics[f"{kind}_recall"].values()) == pytest.approx(
            reference.eval["recall"][0, :, 0, -1], abs=1e-4
        )
        images = [
            image for image in reference.evalImgs if image and image["category_id"] == 2 and image["aRng"] == [0, 1e10]
        ]
        precision = np.concatenate([image["dtMatches"][0] > 0 for image in images]).mean()
        assert metrics[f"{kind}_precision"]["poor"] == pytest.approx(precision, abs=1e-4)
        low, high = metrics["intervals"][f"{kind}_map50"]
        assert low < metrics[f"{kind}_map50"] < high


def test_critical_region_counts():
    truth = deserialize_regions(build_square_region(3, left, 0, 50) for left in (0, 100, 200))
    predicted = deserialize_regions([build_square_region(3, 0, 0, 50), build_square_region(2, 100, 0, 50)])
    metrics = summarize_scores(
        [score_photo(Example(IMAGE_SOURCE, truth), Prediction(predicted), STEEL_CORROSION)], STEEL_CORROSION
    )
    assert [metrics[f"critical_{key}"] for key in ("regions", "missed", "undergraded")] == [3, 2, 1]
    assert (metrics["box_iou"], metrics["whole_photo_box_iou"]) == pytest.approx((0.6, 250 * 50 / 448**2), abs=1e-4)


def test_low_scoring_box_counts_only_for_map():
    truth = deserialize_regions([build_square_region(1, 0, 0, 224) | {"box": True}])
    detections = Detections(np.array([1]), np.array([0.1]), np.array([[0, 0, 0.5, 0.5]]), None, confidence=0.5)
    score = score_photo(Example(IMAGE_SOURCE, truth), Prediction(detections=detections), STEEL_CORROSION)
    metrics = summarize_scores([score], STEEL_CORROSION)
    assert (metrics["box_map50"], metrics["box_recall"]["fair"]) == (1, 0)
    assert not {"miou", "mask_map50"} & metrics.keys()


def test_tag_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    tags = rng.integers(1, 5, 80)
    predicted = rng.dirichlet(np.ones(4), 80) * 0.75 + np.eye(4)[tags - 1] * 0.25
    scores = [
        score_photo(Example(IMAGE_SOURCE, tag=tag), Prediction(tags=probabilities), CONCRETE_DAMAGE)
        for tag, probabilities in zip(tags, predicted, strict=True)
    ]
    metrics = summarize_scores(scores, CONCRETE_DAMAGE)
    predicted_tags = predicted.argmax(1) + 1
    assert metrics["accuracy"] == pytest.approx(accuracy_score(tags, predicted_tags), abs=1e-4)
    assert list(metrics["f1"].values()) == pytest.approx(f1_score(tags, predicted_tags, average=None), abs=1e-4)
    assert np.mean(metrics["curves"]["roc"]["crack"]) == pytest.approx(metrics["roc_auc"]["crack"], abs=0.02)
    # The curve is the best precision at each recall or beyond, so it lies a little above.
    assert 0 <= np.mean(metrics["curves"]["pr"]["crack"]) - metrics["average_precision"]["crack"] < 0.1
