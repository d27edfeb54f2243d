"""Schemathesis, against the API's own schema, on a server that the test starts."""

import subprocess

import pytest

from tests.support.client import Client
from tests.support.server import Server, create_database
from tests.support.stack import resolve_command
from tests.support.synthetic import write_scenes

pytestmark = pytest.mark.slow
# Real ids, so that requests get past "not found".
CONFIG = '[parameters]\n"path.id" = 1\n'
OPTIONS = (
    *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"),
    *("--max-examples", "20", "--seed", "0", "--continue-on-failure"),
)


def test_responses_conform_to_schema(postgres, tmp_path):
    server = Server(tmp_path, GUSSET_DATABASE_URL=create_database(postgres.url))
    server.run_json_command("import", write_scenes(tmp_path / "val", range(2)), "--project", "Fuzzed", "--approve")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    try:
        owner = Client(server.start("--web-only").url, server.setup_link)
        owner("POST", "projects/1/uploads/", {})
        command = ["schemathesis", "run", f"{server.url}/api/schema/", "-H", f"Authorization: Token {owner.token}"]
        process = subprocess.run([*resolve_command(command), *OPTIONS], cwd=tmp_path, capture_output=True, text=True)
    finally:
        server.stop()
    print(process.stdout[-1500:])
    assert process.returncode == 0, process.stdout[-8000:] + server.log.read_text()[-6000:]
