import shutil
import zipfile
from pathlib import Path

from tests.support.server import Server

RELEASES = Path(__file__).parents[1] / "fixtures" / "releases"


def extract_release(directory, name="0.1.0"):
    server = Server(directory)
    server.environment.pop("GUSSET_DATABASE_URL", None)
    zipfile.ZipFile(RELEASES / f"{name}.zip").extractall(directory / "data")
    return server


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def export_release_projects(server):
    output_directory = server.directory / "exports"
    shutil.rmtree(output_directory, ignore_errors=True)
    for project, format_key in (("Bridges", "coco"), ("Concrete", "folders")):
        server.run_json_command(
            "export", "--project", project, "--format", format_key, "--out", output_directory / format_key
        )
    server.run_json_command(
        "report", "--project", "Bridges", "--format", "csv", "--out", output_directory / "report.csv"
    )
    return read_files(output_directory)
