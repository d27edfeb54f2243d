import signal
import socket
import sys
import threading
import webbrowser
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress import create_server

from annotations.accounts.services import get_setup_path
from annotations.exceptions import GussetError
from annotations.jobs.kinds import QUEUE_NAMES
from gusset.hosts import format_url_host
from gusset.management.base import GussetCommand
from gusset.scheduler import run_scheduler
from gusset.supervisor import Supervisor

THREAD_COUNT = 8
MAX_CONNECTIONS = 1000


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--open", action="store_true", help="open the app in a browser")
        parser.add_argument("--web-only", action="store_true", help="start no workers and no scheduler")

    def run(self, **options: Any) -> None:
        host = options["host"]
        port = options["port"]
        settings.ALLOWED_HOSTS.append(format_url_host(host))
        if host != "127.0.0.1":  # The DNS query can take seconds, and only other machines use the name.
            settings.ALLOWED_HOSTS.append(socket.getfqdn())
        try:
            server = create_server(
                get_wsgi_application(),
                host=host,
                port=port,
                threads=THREAD_COUNT,
                connection_limit=MAX_CONNECTIONS,
                asyncore_use_poll=True,
                ident=None,
                clear_untrusted_proxy_headers=False,
            )
        except (OSError, ValueError, OverflowError) as error:
            raise GussetError(f"Can't listen on {host}:{port} ({error}). Choose another --host or --port.") from None
        url_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, format_url_host(host))
        url = f"http://{url_host}:{getattr(server, 'effective_port', port)}"
        print(f"Gusset is running at {url}\nIts data is in {settings.GUSSET_DATA}", flush=True)
        if setup_path := get_setup_path():
            print(f"Create the owner's account with this one-time link:\n  {url}{setup_path}", flush=True)
        if options["open"]:
            threading.Thread(target=webbrowser.open, args=[url + (setup_path or "")], daemon=True).start()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        queues = [] if options["web_only"] else QUEUE_NAMES
        with Supervisor([["worker", "--queue", queue, "--supervised"] for queue in queues]):
            if queues:
                threading.Thread(target=run_scheduler, daemon=True).start()
            server.run()
