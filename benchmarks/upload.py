"""A very large zip, uploaded in chunks over a connection that drops, and then imported."""

import json
import os
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.common import create_parser, create_scratch_directory, print_metrics, time_call
from tests.support.client import Client
from tests.support.server import Server

PHOTO_COUNT = 5000
CHUNK_BYTES = 32 * 2**20
BYTES_BEFORE_DROP = 9999


def write_archive(data_directory: Path, archive_path: Path, gigabytes: int) -> None:
    """Padding makes each photo as large as a camera's."""
    photo_path = min((data_directory / "val").glob("*.jpeg"), key=lambda path: path.stat().st_size)
    photo = photo_path.read_bytes()
    document = json.loads(photo_path.with_suffix(".json").read_bytes())
    padding = os.urandom(gigabytes * 2**30 // PHOTO_COUNT)
    with zipfile.ZipFile(archive_path, "w") as archive:
        for index in range(PHOTO_COUNT):
            archive.writestr(f"{index}.jpg", photo + index.to_bytes(2) + padding)
            archive.writestr(f"{index}.json", json.dumps(document | {"imagePath": f"{index}.jpg"}))


def measure_upload(archive_path: Path, server: Server) -> None:
    byte_count = archive_path.stat().st_size
    client = Client(server.start("--web-only").url, server.setup_link)
    processes = {"web": server.process, "worker": server.spawn("worker", "--queue", "cpu")}
    try:
        client("POST", "projects/", {"name": "Large"})
        upload_url = f"uploads/{client('POST', 'projects/1/uploads/', {'size': byte_count})['id']}/"
        upload_seconds, _ = time_call(lambda: send_with_drops(client, upload_url, archive_path))
        archive_path.unlink()
        import_seconds, job = time_call(
            lambda: client.wait_for_job(client("POST", f"{upload_url}import/", {"labels": "approved"}))
        )
        print_metrics(
            f"a zip of {byte_count / 2**30:.1f} GB",
            photos=job["result"]["labelled"],
            upload_seconds=upload_seconds,
            import_seconds=import_seconds,
            **{f"{name}_megabytes": read_peak_megabytes(process.pid) for name, process in processes.items()},
        )
    finally:
        for process in processes.values():
            process.kill()


def send_with_drops(client: Client, upload_url: str, path: Path) -> None:
    byte_count = path.stat().st_size
    drop_offsets = [byte_count // 3, 2 * byte_count // 3]
    with path.open("rb") as file:
        while (offset := client("GET", upload_url)["files"].get(path.name, 0)) < byte_count:
            file.seek(offset)
            chunk = file.read(CHUNK_BYTES)
            if drop_offsets and offset >= drop_offsets[0]:
                drop_offsets.pop(0)
                with closing(HTTPConnection(client.url.removeprefix("http://"))) as connection:
                    headers = {"Authorization": f"Token {client.token}", "Content-Length": str(len(chunk))}
                    url = f"/api/v1/{upload_url}?path={path.name}&offset={offset}"
                    connection.request("PUT", url, chunk[:BYTES_BEFORE_DROP], headers)
            else:
                client("PUT", upload_url, chunk, params={"path": path.name, "offset": offset})


def read_peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--gigabytes", type=int, default=20, help="it needs twice that on disk")
    arguments = parser.parse_args()
    with create_scratch_directory() as scratch_directory:
        write_archive(arguments.data.resolve(), scratch_directory / "large.zip", arguments.gigabytes)
        measure_upload(scratch_directory / "large.zip", Server(scratch_directory / "server"))


if __name__ == "__main__":
    main()
