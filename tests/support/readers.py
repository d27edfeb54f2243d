"""Exports as the real libraries read them: a label mask for each file name."""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools.coco import COCO


def read_with_pycocotools(directory):
    masks = {}
    for file in Path(directory).glob("annotations/instances_*.json"):
        coco = COCO(file)
        for image in coco.imgs.values():
            assert Path(directory, "images", file.stem.removeprefix("instances_"), image["file_name"]).is_file()
            mask = masks[image["file_name"]] = np.zeros((image["height"], image["width"]), np.uint8)
            for annotation in coco.imgToAnns[image["id"]]:
                mask[coco.annToMask(annotation) > 0] = annotation["category_id"]
    return masks


def read_with_ultralytics(directory):
    os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.mkdtemp())
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    original_open = Image.open
    from ultralytics.data import YOLODataset, utils

    Image.open = original_open  # Importing Ultralytics replaces it for the whole process.
    utils.check_font = lambda *_: None  # It would download one.
    data = utils.check_det_dataset(str(Path(directory, "data.yaml")), autodownload=False)
    masks = {}
    for images in {data[split] for split in ("train", "val", "test") if data.get(split)}:
        for label in YOLODataset(img_path=images, data=data, task="segment", augment=False).labels:
            height, width = label["shape"]
            mask = masks[Path(label["im_file"]).name] = np.zeros((height, width), np.uint8)
            for class_id, segment in zip(label["cls"][:, 0], label["segments"], strict=True):
                mask[utils.polygon2mask((height, width), [(segment * (width, height)).ravel()]) > 0] = class_id + 1
    return masks


def read_with_supervision(directory):
    import supervision

    masks = {}
    for file in Path(directory).glob("annotations/instances_*.json"):
        images = Path(directory, "images", file.stem.removeprefix("instances_"))
        for path, image, detections in supervision.DetectionDataset.from_coco(str(images), str(file), force_masks=True):
            mask = masks[Path(path).name] = np.zeros(image.shape[:2], np.uint8)
            for index, class_id in enumerate(detections.class_id):
                mask[detections.mask[index]] = class_id + 1
    return masks


def compute_graded_iou(first, second):
    union_area = ((first > 0) | (second > 0)).sum()
    return ((first == second) & (first > 0)).sum() / union_area if union_area else 1.0
