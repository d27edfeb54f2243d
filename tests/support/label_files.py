"""Small label files that describe one rectangle, SQUARE, on a photo of SIZE."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from annotations.formats.dataset import Dataset
from annotations.formats.file_index import FileIndex
from annotations.geometry.masks import rasterize_regions
from annotations.schemes import STEEL_CORROSION
from tests.support.synthetic import build_labelme_document, encode_image, generate_scene, write_files

THIRD_PARTY_FIXTURES = Path(__file__).parents[1] / "fixtures" / "third_party"
SIZE = (160, 120)
PHOTO = encode_image(generate_scene(1, SIZE)[0])
OTHER_PHOTO = encode_image(generate_scene(2, SIZE)[0])
SQUARE = [[16, 12], [80, 12], [80, 60], [16, 60]]
SQUARE_BOUNDS = (16, 12, 80, 60)
YOLO_SQUARE = "0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5"
COCO_SQUARE = {"segmentation": [np.ravel(SQUARE).tolist()]}
LABEL_STUDIO_SIZE = {"original_width": 160, "original_height": 120}
LABEL_STUDIO_POINTS = [[10, 10], [50, 10], [50, 50], [10, 50]]


@dataclass
class DatasetContents:
    photos: dict
    errors: dict
    notes: dict

    def get_mask(self, path):
        return rasterize_regions(self.photos[path].regions, SIZE)

    def get_regions(self, path):
        """Return each region as (label, is_box, bounds), or None if the photo is unlabeled."""
        regions = self.photos[path].regions
        return regions and [(region.label, region.is_box, region.shape.bounds) for region in regions]


def read_dataset(directory, files=None, scheme=STEEL_CORROSION, **options):
    with FileIndex(write_files(directory, files or {})) as file_index:
        dataset = Dataset(file_index, scheme, **options)
        contents = DatasetContents({photo.path: photo for photo in dataset}, {}, {})
    for notice in dataset.notices:
        messages = contents.errors if notice.level == "error" else contents.notes
        messages[notice.file] = f"{messages.get(notice.file, '')} {notice.message}".strip()
    return contents


def build_square_regions(label):
    """Return what `get_regions` gives for SQUARE."""
    return [(label, False, SQUARE_BOUNDS)]


def build_square_mask(label):
    mask = np.zeros((120, 160), np.uint8)
    mask[12:60, 16:80] = label
    return mask


def encode_square_mask(*channel_values, palette=None):
    image = Image.fromarray(np.dstack([build_square_mask(value) for value in channel_values]).squeeze())
    if palette:
        image.putpalette(palette)
    return encode_image(image, "PNG")


def build_labelme_square(name, label="Poor", **fields):
    return build_labelme_document(name, SIZE, [(label, SQUARE)], **fields)


def build_coco_document(annotations, categories=({"id": 7, "name": "Poor"},), name="a.jpg", **fields):
    images = [{"id": 0, "file_name": name, "width": 160, "height": 120}]
    annotations = [{"image_id": 0, "category_id": 7, **annotation} for annotation in annotations]
    return json.dumps({"images": images, "categories": list(categories), "annotations": annotations, **fields})


def build_cvat_document(children_by_name):
    images = "".join(
        f'<image name="{name}" width="160" height="120">{children}</image>'
        for name, children in children_by_name.items()
    )
    return f"<annotations>{images}</annotations>"


def build_cvat_polygon(label, **attributes):
    children = "".join(f'<attribute name="{name}">{value}</attribute>' for name, value in attributes.items())
    return f'<polygon label="{label}" points="16,12;80,12;80,60;16,60">{children}</polygon>'


def build_label_studio_export(url, *results):
    """`results` are (region id, type, value)."""
    results = [
        {"id": region_id, "type": result_type, "from_name": result_type, "value": value, **LABEL_STUDIO_SIZE}
        for region_id, result_type, value in results
    ]
    return json.dumps([{"id": 1, "data": {"image": url}, "annotations": [{"result": results}]}])


def build_via_document(name, attributes, shape=None, as_object=False):
    shape = shape or {"name": "polygon", "all_points_x": [16, 80, 80, 16], "all_points_y": [12, 12, 60, 60]}
    region = {"shape_attributes": shape, "region_attributes": attributes}
    return json.dumps({f"{name}99": {"filename": name, "regions": {"0": region} if as_object else [region]}})


def build_voc_document(name):
    box = "<bndbox><xmin>16</xmin><ymin>12</ymin><xmax>80</xmax><ymax>60</ymax></bndbox>"
    size = "<size><width>160</width><height>120</height></size>"
    return f"<annotation><filename>{name}</filename>{size}<object><name>Poor</name>{box}</object></annotation>"
