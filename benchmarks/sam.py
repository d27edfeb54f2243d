"""SAM 2.1 under the same simulated annotator, with an oracle that favors it.

Each click may start a new object, extend the nearest object of its label, or cut the object that is wrong there.
Of all the resulting masks, the one with the highest graded IoU against the target is kept.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from transformers import Sam2Model, Sam2Processor

from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.interactive.simulator import MAX_CLICKS, TARGET_IOU, choose_next_click
from tests.support.readers import compute_graded_iou

REPOSITORY = "facebook/sam2.1-hiera-tiny"
SAM_INPUT_SIZE = 1024

Prompt = tuple[int, int, int]  # Column, row, and 1 for inside or 0 for outside.
Edit = tuple[int, int, tuple[Prompt, ...]]  # The index of the object to replace or append, its label and its prompts.


@dataclass(frozen=True)
class SegmentedObject:
    label: int
    prompts: tuple[Prompt, ...]
    mask: np.ndarray


def rasterize_objects(objects: list[SegmentedObject]) -> np.ndarray:
    labels = np.zeros((INPUT_SIZE, INPUT_SIZE), np.uint8)
    for segmented in objects:
        labels[segmented.mask] = segmented.label
    return labels


class SamBaseline:
    def __init__(self) -> None:
        self.model = Sam2Model.from_pretrained(REPOSITORY).eval()
        self.processor = Sam2Processor.from_pretrained(REPOSITORY)

    @torch.inference_mode()
    def count_clicks(self, image: Image.Image, target: np.ndarray) -> int | None:
        """Return the clicks needed to reach TARGET_IOU, or None if MAX_CLICKS do not."""
        embeddings = self.model.get_image_embeddings(self.processor(images=image, return_tensors="pt")["pixel_values"])
        objects: list[SegmentedObject] = []
        for click_count in range(1, MAX_CLICKS + 1):
            click = choose_next_click(target, rasterize_objects(objects)) or (0, 0, 0)
            candidates = [
                [*objects[:index], SegmentedObject(label, prompts, mask), *objects[index + 1 :]]
                for index, label, prompts in _list_edits(objects, *click)
                for mask in self._predict_masks(embeddings, prompts)
            ]
            objects = max(candidates, key=lambda candidate: compute_graded_iou(target, rasterize_objects(candidate)))
            if compute_graded_iou(target, rasterize_objects(objects)) >= TARGET_IOU:
                return click_count
        return None

    def _predict_masks(self, embeddings: list[torch.Tensor], prompts: tuple[Prompt, ...]) -> np.ndarray:
        values = torch.tensor(prompts)[None, None]
        points = (values[..., :2] + 0.5) * SAM_INPUT_SIZE / INPUT_SIZE
        logits = self.model(image_embeddings=embeddings, input_points=points, input_labels=values[..., 2]).pred_masks[0]
        return (F.interpolate(logits, INPUT_SIZE, mode="bilinear")[0] > 0).numpy()


def _list_edits(objects: list[SegmentedObject], row: int, column: int, label: int) -> list[Edit]:
    def compute_distance(index: int) -> float:
        return min(np.hypot(x - column, y - row) for x, y, _ in objects[index].prompts)

    edits: list[Edit] = [(len(objects), label, ((column, row, 1),))]
    if covering_indices := [index for index, segmented in enumerate(objects) if segmented.mask[row, column]]:
        top_object = objects[covering_indices[-1]]
        edits.append((covering_indices[-1], top_object.label, (*top_object.prompts, (column, row, 0))))
    if same_label_indices := [index for index, segmented in enumerate(objects) if segmented.label == label]:
        nearest_index = min(same_label_indices, key=compute_distance)
        edits.append((nearest_index, label, (*objects[nearest_index].prompts, (column, row, 1))))
    return edits
