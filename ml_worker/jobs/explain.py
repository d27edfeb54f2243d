"""The explanation job: renders the stages of one version's prediction for one photo."""

import base64
import json
from typing import Any, cast

import numpy as np
from PIL import Image

from annotations.core import storage
from annotations.formats.image_io import encode_jpeg
from annotations.geometry.regions import serialize_regions
from annotations.jobs.base import JobRunner
from annotations.learning.explanations import ExplanationDocument, get_explanation_path
from annotations.learning.payloads import ExplainPayload
from ml_worker.jobs.image_sources import StoredImageSource
from ml_worker.jobs.predictors import load_predictor
from ml_worker.types import SupportsExplain

STAGE_IMAGE_SIZE = 640


class ExplainJob(JobRunner[ExplainPayload]):
    payload_class = ExplainPayload

    def run(self) -> dict[str, Any]:
        version = self.project.versions.get(pk=self.payload.version_id)
        photo = self.project.photos.get(pk=self.payload.photo_id)
        predictor = load_predictor(version)
        image_source = StoredImageSource(photo)
        explanation = cast(SupportsExplain, predictor.model).explain_prediction(image_source)
        prediction = predictor.predict(image_source)
        stages = explanation.stages.items()
        document: ExplanationDocument = {
            "stages": [{"title": title, "picture": _encode_data_url(pixels)} for title, pixels in stages],
            "elbow": list((explanation.inertias or {}).items()),
            "clusters": explanation.cluster_count,
            "regions": serialize_regions(prediction.regions),
            "tags": None if prediction.tags is None else prediction.tags.astype(float).round(4).tolist(),
        }
        storage.write_file(get_explanation_path(version, photo), json.dumps(document).encode())
        return {"summary": f"{version.name} on {photo.name}."}


def _encode_data_url(pixels: np.ndarray) -> str:
    image = Image.fromarray(np.ascontiguousarray(pixels))
    image.thumbnail((STAGE_IMAGE_SIZE, STAGE_IMAGE_SIZE))
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(image)).decode()}"
