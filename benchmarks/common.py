"""Helpers shared by the benchmarks."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from playwright.sync_api import Page, sync_playwright

from tests.support.browser import LAPTOP, Api, launch_browser, sign_up
from tests.support.server import Server

TIMEOUT_SECONDS = 600
SHA256_HEX_LENGTH = 64
# A child process inherits its parent's peak RSS, so a small intermediate process measures it.
PEAK_MEMORY_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def create_parser(description: str | None, data: bool = True, cache: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the Virginia Tech photos, in train/ and val/")
    if cache:
        parser.add_argument("--cache", type=Path, required=True, help="the feature cache of ml_worker.pretrained.build")
    return parser


def time_call[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Return the elapsed seconds and the function's result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def measure_command(server: Server, *arguments: object) -> dict[str, float]:
    """Return the seconds and peak megabytes of a `gusset` command, including its startup."""
    command = [sys.executable, "-S", "-c", PEAK_MEMORY_SCRIPT, *server.command, *map(str, arguments)]
    seconds, result = time_call(
        lambda: subprocess.run(command, env=server.environment, cwd=server.directory, capture_output=True)
    )
    assert result.returncode == 0, result.stderr
    return {"seconds": seconds, "megabytes": int(result.stdout) / 1024}


def fetch_url(
    url: str, token: str, body: bytes | None, method: str | None = None, content_type: str = "application/json"
) -> bytes:
    """Send a request on a new connection, because keep-alive slows Label Studio down."""
    headers = {"Authorization": f"Token {token}", "Content-Type": content_type}
    with urlopen(Request(url, body, headers, method=method), timeout=TIMEOUT_SECONDS) as response:
        return response.read()


def reuse_features(cache_directory: Path, server: Server, paths_by_digest: dict[str, Path] | None = None) -> None:
    """Link cached features into the server's storage, where the pre-fill worker would have written them."""
    pattern = "?" * SHA256_HEX_LENGTH + ".*.safetensors"
    cached_paths = [(path.name[:SHA256_HEX_LENGTH], path) for path in cache_directory.glob(pattern)]
    for digest, path in paths_by_digest.items() if paths_by_digest else cached_paths:
        directory = server.directory / "data/files/derived" / digest[:2] / digest
        directory.mkdir(parents=True, exist_ok=True)
        (directory / path.name.partition(".")[2]).symlink_to(path.resolve())


def print_metrics(name: str, **metrics: Any) -> None:
    """Print one result as a line of JSON."""
    rounded = {key: round(value, 3) if isinstance(value, float) else value for key, value in metrics.items()}
    print(json.dumps({"benchmark": name, **rounded}), flush=True)


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gusset-benchmark-") as directory:
        yield Path(directory)


@contextmanager
def open_browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        context = launch_browser(playwright).new_context(viewport=LAPTOP)
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        yield context.new_page()


@contextmanager
def start_gusset_session(directory: Path) -> Iterator[tuple[Server, Page, Api]]:
    server = Server(directory / "gusset").start()
    try:
        with open_browser_page() as page:
            sign_up(page, server.setup_link, "owner")
            yield server, page, Api(page.context, server.url)
    finally:
        server.stop()
