"""Real PostgreSQL, Redis and MinIO, each on a free port of this machine, for as long as a test needs them.

As a command, it runs another command with a PostgreSQL server's address in GUSSET_DATABASE_URL.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import find_free_port, wait_until

SECRET = "only-for-tests"
TOOLS = Path(__file__).parents[2] / ".tools" / "conda" / "bin"


def find_program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    return shutil.which(name, path=os.pathsep.join([str(TOOLS), *debian[-1:], os.environ["PATH"]]))


class Service:
    user = None

    def __enter__(self):
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="gusset-service-"))
        if self.user:
            shutil.chown(self.directory, self.user)
        self.prepare()
        return self.start()

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.directory)

    def prepare(self):
        pass

    def start(self):
        environment = os.environ | self.get_environment()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            self.get_command(), cwd=self.directory, user=self.user, env=environment, **quiet
        )
        wait_until(self.is_ready, description=type(self).__name__)
        return self

    def get_environment(self):
        return {}

    def is_ready(self):
        assert self.process.poll() is None, f"{type(self).__name__} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    @property
    def url(self):
        return f"postgres://gusset:{SECRET}@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        (self.directory / "password").write_text(SECRET)
        options = [
            "-D",
            "data",
            "-U",
            "gusset",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-N",
        ]
        subprocess.run(
            [find_program("initdb"), *options], cwd=self.directory, user=self.user, check=True, capture_output=True
        )

    def get_command(self):
        return [
            find_program("postgres"),
            "-D",
            "data",
            "-p",
            str(self.port),
            "-h",
            "127.0.0.1",
            "-k",
            str(self.directory),
        ]

    def is_ready(self):
        command = [find_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return super().is_ready() and subprocess.run(command).returncode == 0

    def stop(self):
        """As in a crash: nothing is flushed, and the next start has to recover."""
        self.process.send_signal(3)
        self.process.wait()


class Redis(Service):
    def get_command(self):
        return [
            find_program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            "--requirepass",
            SECRET,
        ]

    @property
    def url(self):
        return f"redis://:{SECRET}@127.0.0.1:{self.port}/0"


class Minio(Service):
    def get_command(self):
        return [find_program("minio"), "server", "--address", f"127.0.0.1:{self.port}", str(self.directory / "data")]

    def get_environment(self):
        return {
            "MINIO_ROOT_USER": "gusset",
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }

    def create_bucket(self, name):
        """Return the environment variables that select the new bucket."""
        import boto3

        endpoint = f"http://127.0.0.1:{self.port}"
        keys = {"aws_access_key_id": "gusset", "aws_secret_access_key": SECRET}
        boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys).create_bucket(Bucket=name)
        variables = {"GUSSET_S3_BUCKET": name, "AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
        return variables | {key.upper(): value for key, value in keys.items()}


if __name__ == "__main__":
    with Postgres() as postgres:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"GUSSET_DATABASE_URL": postgres.url}).returncode)
