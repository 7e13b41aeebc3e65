"""Telling systemd how the service is. Without systemd, nothing happens."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            name = "\0" + address[1:] if address.startswith("@") else address
            sock.settimeout(1)
            sock.sendto(state.encode(), name)
