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

BASE = StandIn(
    "python:stand-in", Debian(("python3", "python3-venv", "ca-certificates", "libstdc++6"))
)
PAUSE = StandIn("pause:stand-in", _BUSYBOX, ('CMD ["/bin/busybox", "sleep", "inf"]',))
BUSYBOX = StandIn("busybox:1.37", _BUSYBOX, (_LINK_APPLETS, 'CMD ["sh"]'))
PIPE_READER = StandIn("busybox:latest", _BUSYBOX, BUSYBOX.instructions)
OPENSSL = StandIn("python:3.11-slim", BASE.root)
ALPINE = StandIn("alpine:latest", _BUSYBOX, BUSYBOX.instructions)
NGINX = StandIn(
    "nginx:1.7.9", _BUSYBOX, (_LINK_APPLETS, 'CMD ["sh", "-c", "trap exit TERM; httpd -f & wait"]')
)
_POSTGRES = Debian(("postgresql-15",))
# The official image's user and PATH.
_AS_OFFICIAL_POSTGRES = (
    "RUN groupmod -o -g 999 postgres && usermod -o -u 999 postgres",
    "ENV PATH=/usr/lib/postgresql/15/bin:$PATH",
)
POSTGRES = StandIn("postgres:15.14", _POSTGRES, _AS_OFFICIAL_POSTGRES)
NEWER_POSTGRES = StandIn("postgres:15.15", _POSTGRES, _AS_OFFICIAL_POSTGRES)
# Debian has one major version, so this only claims to be the next.
OTHER_MAJOR_POSTGRES = StandIn(
    "postgres:latest",
    _BUSYBOX,
    (
        _LINK_APPLETS,
        "RUN echo 'echo postgres 16.10' > /bin/postgres && chmod +x /bin/postgres",
    ),
)
MARIADB = StandIn("mariadb:10.11", Debian(("mariadb-server",)))
# Like upstream's, it has no shell.
_ETCD = Debian(("etcd-server", "etcd-client"), bare=True)
ETCD = StandIn("quay.io/coreos/etcd:v3.4.23", _ETCD)
NEWER_ETCD = StandIn("quay.io/coreos/etcd:v3.4.24", _ETCD)

ON_THE_NODE = (
    OTHER_MAJOR_POSTGRES,
    MARIADB,
    ETCD,
    NEWER_ETCD,
    POSTGRES,
    NEWER_POSTGRES,
    PAUSE,
    BUSYBOX,
    PIPE_READER,
    OPENSSL,
    ALPINE,
    NGINX,
)
