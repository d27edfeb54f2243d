"""The services of docker/compose.yaml as plain processes, each with its own data directory, as on separate machines."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg

from tests.support.client import Client
from tests.support.server import Server, create_database, wait_until
from tests.support.services import SECRET, find_program

DOCKER = Path(__file__).parents[2] / "docker"
SECRETS = {"GUSSET_SECRET_KEY": "0123456789abcdef" * 4, "POSTGRES_PASSWORD": SECRET, "REDIS_PASSWORD": SECRET}
ON_CPU = ("web", "scheduler", "worker", "prefill", "trainer")


def load_compose_services(**variables):
    """Return the services as Compose resolves them, which also validates the file."""
    command = [
        find_program("docker-compose"),
        "--env-file",
        ".env.example",
        "--profile",
        "gpu",
        "config",
        "--format",
        "json",
    ]
    environment = {"PATH": os.environ["PATH"]} | SECRETS | variables
    result = subprocess.run(command, cwd=DOCKER, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def resolve_command(command):
    return [str(Path(sys.executable).with_name(command[0])), *command[1:]]


class Stack:
    def __init__(self, directory, postgres, redis, minio):
        self.postgres = postgres
        self.redis = redis
        self.minio = minio
        self.database_url = create_database(postgres.url)
        self.services = load_compose_services(
            **minio.create_bucket(directory.name.lower().replace("_", "-").strip("-"))
        )
        self.entrypoint = resolve_command(
            json.loads(re.search(r"ENTRYPOINT (.*)", (DOCKER / "Dockerfile").read_text())[1])
        )
        self.directory = directory
        self.servers = {}

    def __enter__(self):
        for name in ON_CPU:  # All at once, so they race to create the tables.
            self.start(name)
        web = self.servers["web"].wait_until_healthy()
        self.owner = Client(web.url, web.setup_link)
        return self

    def __exit__(self, *error):
        for name in self.servers:
            self.kill(name)

    def start(self, name, service_name=None, **environment):
        service = self.services[service_name or name]
        if name not in self.servers:
            variables = {key: value for key, value in service["environment"].items() if value is not None}
            self.servers[name] = Server(self.directory / name, self.entrypoint, **variables)
            server = self.servers[name]
            server.environment = {
                key: self._replace_addresses(value, server) for key, value in server.environment.items()
            }
        server = self.servers[name]
        server.environment |= environment
        server.process = server.spawn(*(self._replace_addresses(argument, server) for argument in service["command"]))
        return server

    def _replace_addresses(self, text, server):
        """Only addresses differ from the compose file."""
        text = text.replace("@postgres:5432/gusset", "@" + self.database_url.rpartition("@")[2])
        text = text.replace("@redis:6379", f"@127.0.0.1:{self.redis.port}").replace(
            "127.0.0.1:8000", f"127.0.0.1:{server.port}"
        )
        return {"0.0.0.0": "127.0.0.1", "8000": str(server.port)}.get(text, text)

    def kill(self, name):
        self.servers[name].process.kill()
        self.servers[name].process.wait()

    def is_healthy(self, name):
        server = self.servers[name]
        command = resolve_command(
            [self._replace_addresses(argument, server) for argument in self.services[name]["healthcheck"]["test"][1:]]
        )
        return subprocess.run(command, env=server.environment, capture_output=True).returncode == 0

    def execute_sql(self, statement, *values):
        with psycopg.connect(self.database_url) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def kill_while_writing(self, name, table, start_write):
        """Lock `table`, call `start_write`, and kill the service while its transaction waits for the lock."""
        with psycopg.connect(self.database_url) as connection:
            connection.execute(f"LOCK TABLE {table} IN SHARE MODE")
            result = start_write()
            waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
            wait_until(lambda: self.execute_sql(waiting, table), 300, f"a write to {table}")
            self.kill(name)
        return result
