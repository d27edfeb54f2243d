"""A real `gusset serve`, with its workers, on a data directory of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

PASSWORD = "rivets and gussets"
KILL_SCRIPT = """
import itertools, os, pkgutil, signal, django
from unittest.mock import patch
from gusset.cli import main
django.setup()
original = pkgutil.resolve_name("{target}")
call_numbers = itertools.count(1)
def call_or_kill(*args, **kwargs):
    if next(call_numbers) == {call_number}:
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*args, **kwargs)
with patch("{target}", call_or_kill):
    main()
"""


def find_free_port():
    with socket.socket() as connection:
        connection.bind(("127.0.0.1", 0))
        return connection.getsockname()[1]


def wait_until(condition, timeout_seconds=120, description="a condition"):
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.1)
    return value


def create_database(server_url):
    """Return the URL of a new, empty database on the same PostgreSQL server."""
    import psycopg

    name = f"gusset_{uuid.uuid4().hex[:10]}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


class Server:
    database_server = os.environ.get("GUSSET_DATABASE_URL")  # When the suite runs on PostgreSQL, so do its servers.

    def __init__(self, directory, command=(sys.executable, "-m", "gusset"), **environment):
        self.directory = Path(directory)
        self.command = list(command)
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GUSSET_", "DJANGO_"))}
        database = {"GUSSET_DATABASE_URL": create_database(self.database_server)} if self.database_server else {}
        self.environment = inherited | {"GUSSET_DATA": str(self.directory / "data")} | database | environment
        self.directory.mkdir(parents=True, exist_ok=True)
        self.log = self.directory / "serve.log"
        self.process = None

    def run(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.directory, capture_output=True, text=True)

    def run_json_command(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def start(self, *options):
        self.process = self.spawn("serve", "--port", self.port, *options)
        return self.wait_until_healthy()

    def wait_until_healthy(self):
        wait_until(self._is_healthy, description="the server")
        return self

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            command = [*self.command, *map(str, arguments)]
            return subprocess.Popen(command, env=self.environment, cwd=self.directory, stdout=log, stderr=log)

    def run_until_killed(self, target, call_number, *arguments):
        """Run a command, and SIGKILL it at that call of the function with the dotted name `target`."""
        script = KILL_SCRIPT.format(target=target, call_number=call_number)
        environment = self.environment | {"DJANGO_SETTINGS_MODULE": "gusset.settings"}
        command = [sys.executable, "-c", script, *map(str, arguments)]
        result = subprocess.run(command, env=environment, cwd=self.directory, capture_output=True, text=True)
        assert result.returncode == -signal.SIGKILL, result.stderr

    def seed_project(self, project, photos):
        command = [sys.executable, "-m", "tests.support.seed_database", project, str(photos)]
        subprocess.run(command, env=self.environment, cwd=Path(__file__).parents[2], check=True)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(20)

    @property
    def setup_link(self):
        return re.search(r"http://\S+/setup/\S+", self.log.read_text())[0]

    def _is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            with urllib.request.urlopen(f"{self.url}/healthz", timeout=5) as response:
                return response.status == 200
        except OSError:
            return False
