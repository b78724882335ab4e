"""Images made of Debian's packages, under the names of the public images that they stand in for.

The built-in cluster pulls nothing. Any other cluster pulls the real image of that name.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Debian:
    """A root file system. One that is `bare` is only unpacked: small and quick, but not set up."""

    packages: tuple[str, ...]
    bare: bool = False


@dataclass(frozen=True)
class StandIn:
    name: str
    root: Debian
    instructions: tuple[str, ...] = ()  # Further lines for its Dockerfile.


_BUSYBOX = Debian(("busybox-static",), bare=True)
_LINK_APPLETS = 'RUN ["/bin/busybox", "--install", "-s", "/bin"]'

BASE = StandIn("python:stand-in", Debian(("python3", "python3-venv", "ca-certificates")))
PAUSE = StandIn("pause:stand-in", _BUSYBOX, ('CMD ["/bin/busybox", "sleep", "inf"]',))
BUSYBOX = StandIn("busybox:1.37", _BUSYBOX, (_LINK_APPLETS, 'CMD ["sh"]'))
PIPE_READER = StandIn("busybox:latest", _BUSYBOX, BUSYBOX.instructions)
OPENSSL = StandIn("python:3.11-slim", BASE.root)
ALPINE = StandIn("alpine:latest", _BUSYBOX, BUSYBOX.instructions)
NGINX = StandIn(
    "nginx:1.7.9", _BUSYBOX, (_LINK_APPLETS, 'CMD ["sh", "-c", "trap exit TERM; httpd -f & wait"]')
)

ON_THE_NODE = (PAUSE, BUSYBOX, PIPE_READER, OPENSSL, ALPINE, NGINX)
