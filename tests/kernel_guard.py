"""Run by each kernel that the tests start. It keeps a notebook to this machine, and out of the originals."""

import os
import sys


def _refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        raise RuntimeError(f"A notebook under test tried to reach {host}.")


sys.addaudithook(_refuse_outside)
os.chdir(os.environ.get("NOTEBOOK_COPY", "."))
