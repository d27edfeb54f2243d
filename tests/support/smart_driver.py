"""The editor's interactive segmentation, run in Node."""

import base64
import json
import subprocess
from pathlib import Path

from safetensors.numpy import save

from annotations.geometry.regions import deserialize_regions, serialize_regions
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.interactive.evaluation import DECODER_PATH, create_decoder_image

SCRIPT_PATH = Path(__file__).parents[2] / "frontend" / "build" / "smart-driver.js"


class SmartDriver(subprocess.Popen):
    def __init__(self):
        super().__init__(["node", SCRIPT_PATH, DECODER_PATH], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def open_photo(self, image_source, click_maps, regions, label_count=3):
        self.size = image_source.size
        self._send_request(
            maps=base64.b64encode(save(click_maps)).decode(),
            image=base64.b64encode(create_decoder_image(image_source.get_image()).tobytes()).decode(),
            regions=serialize_regions(regions),
            size=self.size,
            labelCount=label_count,
        )

    def apply_click(self, row, column, label):
        """Click a cell of the INPUT_SIZE × INPUT_SIZE grid, and return the resulting regions."""
        point = [(column + 0.5) / INPUT_SIZE * self.size[0], (row + 0.5) / INPUT_SIZE * self.size[1]]
        return deserialize_regions(self._send_request(point=point, label=label)["regions"])

    def _send_request(self, **request):
        print(json.dumps(request), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())
