"""Simulated clicks to a graded IoU of 0.75 on val: the editor's own code in Node, against raw masks and SAM 2.1."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import shapely

from annotations.geometry.masks import rasterize_regions
from annotations.schemes import STEEL_CORROSION
from benchmarks.common import create_parser, print_metrics
from ml_worker.evaluation.scores import GRID
from ml_worker.inference.standalone import create_example
from ml_worker.interactive.click_maps import create_click_maps
from ml_worker.interactive.evaluation import ClickSession
from ml_worker.interactive.simulator import MAX_CLICKS, choose_next_click, summarize_click_curves
from ml_worker.models.postprocessing import upsample_maps
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.pretrained.experiments import iterate_labeled_photos, load_model
from ml_worker.types import ImageSource, Prediction
from tests.support.readers import compute_graded_iou
from tests.support.smart_driver import SmartDriver

VERTEX_COUNT_CLICK = 10  # Vertices are counted after this many clicks.
PARTS = ("prefill", "blank", "masks", "sam")


@dataclass(frozen=True)
class Episode:
    image_source: ImageSource
    target: np.ndarray
    prefill: Prediction
    click_maps: dict[str, np.ndarray]

    def run_in_editor(self, driver: SmartDriver) -> tuple[list[float], int]:
        """Return the polygons' graded IoU after each click, and their vertex count."""
        regions = self.prefill.regions
        driver.open_photo(self.image_source, self.click_maps, regions)
        curve = []
        for click_count in range(MAX_CLICKS + 1):
            labels = rasterize_regions(regions, self.image_source.size, GRID)
            curve.append(compute_graded_iou(self.target, labels))
            if click_count == VERTEX_COUNT_CLICK:
                vertex_count = int(shapely.get_num_coordinates([region.shape for region in regions]).sum())
            if click_count < MAX_CLICKS and (click := choose_next_click(self.target, labels)):
                regions = driver.apply_click(*click)
        return curve, vertex_count

    def run_on_masks(self) -> list[float]:
        """Return the curve without polygonization or the removal of small components."""
        session = ClickSession(self.click_maps, self.image_source.get_image(), len(STEEL_CORROSION.labels) + 1)
        labels = upsample_maps(np.asarray(self.prefill.probabilities)).argmax(0).astype(np.uint8)
        curve = [compute_graded_iou(self.target, labels)]
        for _ in range(MAX_CLICKS):
            if click := choose_next_click(self.target, labels):
                labels = session.apply_click(labels, *click)
            curve.append(compute_graded_iou(self.target, labels))
        return curve


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, dest="parts")
    arguments = parser.parse_args()
    segmenter = cast(Segmenter, load_model("segmenter"))
    episodes: dict[str, list[Episode]] = {"prefill": [], "blank": []}
    for example in map(create_example, iterate_labeled_photos(arguments.data / "val")):
        image_source = example.image_source
        target = rasterize_regions(example.regions, image_source.size, GRID)
        for name, prefill in (("prefill", segmenter.predict(image_source)), ("blank", Prediction())):
            click_maps = create_click_maps(image_source.get_features(segmenter.encoder), prefill.probabilities)
            episodes[name].append(Episode(image_source, target, prefill, click_maps))
    for name in (name for name in episodes if name in arguments.parts):
        with SmartDriver() as driver:
            curves, vertex_counts = zip(*(episode.run_in_editor(driver) for episode in episodes[name]), strict=True)
        summary = summarize_click_curves(np.array(curves))
        print_metrics(f"Gusset, from {name}", **summary, median_vertices=float(np.median(vertex_counts)))
    if "masks" in arguments.parts:
        mask_curves = np.array([episode.run_on_masks() for episode in episodes["prefill"]])
        print_metrics("Gusset, from prefill, on raw masks", **summarize_click_curves(mask_curves))
    if "sam" in arguments.parts:
        from benchmarks.sam import SamBaseline

        sam = SamBaseline()
        counts = [sam.count_clicks(episode.image_source.get_image(), episode.target) for episode in episodes["blank"]]
        print_metrics(
            "SAM 2.1 tiny, from blank",
            clicks=float(np.mean([count or MAX_CLICKS for count in counts])),
            fraction_reaching_target=float(np.mean([count is not None for count in counts])),
        )


if __name__ == "__main__":
    main()
