"""Runs Label Studio offline as a baseline, and loads projects through its API."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.common import fetch_url
from tests.support.server import PASSWORD, find_free_port, wait_until

EMAIL = "benchmark@example.com"
LABEL_CONFIG = """<View><Image name="image" value="$image" zoom="true" zoomControl="true"/>
<PolygonLabels name="label" toName="image">
<Label value="Fair"/><Label value="Poor"/><Label value="Severe"/></PolygonLabels>
</View>"""
OFFLINE_ENVIRONMENT = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}
UPLOAD_BATCH_SIZE = 50
STARTUP_TIMEOUT_SECONDS = 600


class LabelStudio:
    def __init__(self) -> None:
        self.port = find_free_port()
        self.token = uuid.uuid4().hex
        self.url = f"http://127.0.0.1:{self.port}"

    def fetch(self, path: str, body: bytes | None = None, content_type: str = "application/json") -> bytes:
        return fetch_url(self.url + path, self.token, body, None, content_type)

    def call_api(self, path: str, document: Any = None) -> Any:
        return json.loads(self.fetch(f"/api/{path}", None if document is None else json.dumps(document).encode()))

    def is_healthy(self) -> bool:
        try:
            return bool(self.fetch("/health"))
        except OSError:
            return False

    def create_project(self, labelme_files: Sequence[Path], result_key: str) -> int:
        """`result_key` is "annotations" or "predictions"."""
        project = self.call_api("projects", {"title": uuid.uuid4().hex[:8], "label_config": LABEL_CONFIG})["id"]
        documents = [json.loads(file.read_bytes()) for file in labelme_files]
        photos = [
            file.with_name(document["imagePath"]) for file, document in zip(labelme_files, documents, strict=True)
        ]
        for batch in batched(photos, UPLOAD_BATCH_SIZE, strict=False):
            self._upload_photos(project, batch)
        stored_paths = {
            upload["file"].rsplit("/")[-1].split("-", 1)[1]: upload["file"]
            for upload in self.call_api(f"projects/{project}/file-uploads?all=true")
        }
        tasks = [
            {
                "data": {"image": f"/data/{stored_paths[photo.name]}"},
                result_key: [{"result": convert_labelme_to_results(document), "model_version": "1"}],
            }
            for photo, document in zip(photos, documents, strict=True)
        ]
        self.call_api(f"projects/{project}/import", tasks)
        return project

    def _upload_photos(self, project: int, photos: Sequence[Path]) -> None:
        boundary = uuid.uuid4().hex
        part_header = '--{}\r\nContent-Disposition: form-data; name="{name}"; filename="{name}"\r\n\r\n'
        parts = [
            part_header.format(boundary, name=photo.name).encode() + photo.read_bytes() + b"\r\n" for photo in photos
        ]
        body = b"".join([*parts, f"--{boundary}--\r\n".encode()])
        self.fetch(
            f"/api/projects/{project}/import?commit_to_project=false", body, f"multipart/form-data; boundary={boundary}"
        )

    def sign_in(self, page: Page) -> None:
        page.route(
            "**/*heidi-tips*", lambda route: route.abort()
        )  # This request makes the server contact the internet.
        page.goto(f"{self.url}/user/login/")
        page.fill("#email", EMAIL)
        page.fill("#password", PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")


def convert_labelme_to_results(labelme: Mapping[str, Any]) -> list[dict[str, Any]]:
    width, height = labelme["imageWidth"], labelme["imageHeight"]
    shared_fields = {
        "from_name": "label",
        "to_name": "image",
        "type": "polygonlabels",
        "original_width": width,
        "original_height": height,
    }
    return [
        {
            **shared_fields,
            "id": f"r{index}",
            "value": {
                "points": [[100 * x / width, 100 * y / height] for x, y in shape["points"]],
                "polygonlabels": [next(name for name in ("Fair", "Poor", "Severe") if name in shape["label"])],
                "closed": True,
            },
        }
        for index, shape in enumerate(labelme["shapes"])
    ]


@contextmanager
def run_server(command: Path, directory: Path) -> Iterator[LabelStudio]:
    studio = LabelStudio()
    arguments = f"start --no-browser --internal-host 127.0.0.1 -p {studio.port} --enable-legacy-api-token".split()
    arguments += ["--username", EMAIL, "--password", PASSWORD, "--user-token", studio.token]
    inherited_environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
    environment = (
        inherited_environment | OFFLINE_ENVIRONMENT | {"LABEL_STUDIO_BASE_DATA_DIR": str(directory / "label-studio")}
    )
    with (directory / "label-studio.log").open("w") as log:
        process = subprocess.Popen([command, *arguments], env=environment, stdout=log, stderr=log, cwd=directory)
    try:
        wait_until(studio.is_healthy, STARTUP_TIMEOUT_SECONDS, "Label Studio")
        yield studio
    finally:
        process.terminate()
        process.wait()
