"""The values of the Host header that the server accepts without configuration."""

import socket

import psutil

LOOPBACK_HOSTS = (".localhost", "127.0.0.1", "[::1]")


def format_url_host(host: str) -> str:
    """Return `host` as a URL spells it: an IPv6 address in brackets, without its zone."""
    return f"[{host.partition('%')[0]}]" if ":" in host else host


def get_local_hosts() -> list[str]:
    """Return the loopback names, and this machine's names and interface addresses. It makes no DNS query."""
    hostname = socket.gethostname()
    short_hostname = hostname.partition(".")[0]
    addresses = [
        format_url_host(address.address)
        for interface_addresses in psutil.net_if_addrs().values()
        for address in interface_addresses
        if address.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [*LOOPBACK_HOSTS, hostname, short_hostname, f"{short_hostname}.local", *addresses]
