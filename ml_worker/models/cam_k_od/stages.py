"""Clusters a heatmap by value and color, so that one threshold gives regions that follow the edges."""

from dataclasses import dataclass

import cv2
import numpy as np

CLUSTER_COUNTS = range(2, 10)
SAMPLE_STRIDE = 7
LAB_WEIGHTS = np.array([0.5, 2, 2]) / 250  # Relative to a heatmap from 0 to 1.
KMEANS_CRITERIA = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 15, 1e-3)


@dataclass(frozen=True)
class Clustering:
    inertias: dict[int, float]  # Within-cluster sum of squares, by cluster count.
    cluster_count: int
    heatmap: np.ndarray  # Each cell has its cluster's mean value.

    @property
    def smoothed_heatmap(self) -> np.ndarray:
        return cv2.GaussianBlur(cv2.medianBlur(self.heatmap, 5), (0, 0), 1.0)


def find_elbow(inertias: np.ndarray) -> int:
    """Return the index of the point farthest below the chord of a decreasing curve."""
    chord = np.linspace(inertias[0], inertias[-1], len(inertias))
    return int((chord - inertias).argmax())


def cluster_heatmap(heatmap: np.ndarray, image: np.ndarray) -> Clustering:
    """Run K-means on `heatmap`, (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE), and the colors of the RGB `image`."""
    lab = cv2.cvtColor(cv2.resize(image, heatmap.shape, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2LAB)
    points = np.dstack([heatmap, lab * LAB_WEIGHTS]).reshape(-1, 4).astype(np.float32)
    sample = np.ascontiguousarray(points[::SAMPLE_STRIDE])
    cv2.setRNGSeed(0)
    results = [cv2.kmeans(sample, count, None, KMEANS_CRITERIA, 1, cv2.KMEANS_PP_CENTERS) for count in CLUSTER_COUNTS]
    inertias = [inertia for inertia, _, _ in results]
    _, _, centers = results[find_elbow(np.array(inertias))]
    assignments = (np.square(centers).sum(1) - 2 * points @ centers.T).argmin(1)
    return Clustering(
        inertias=dict(zip(CLUSTER_COUNTS, inertias, strict=True)),
        cluster_count=len(centers),
        heatmap=centers[assignments, 0].reshape(heatmap.shape),
    )
