"""Images made of Debian's packages, under the names of the public images that they stand in for.

The built-in cluster pulls nothing. Any other cluster pulls the real image of that name.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Debian:
    """A root file system. One that is `bare` is only unpacked: small and quick, but not set up."""

    packages: tuple[str, ...]
    bare: bool = False
    finish: tuple[str, ...] = ()  # Commands to run inside it.


@dataclass(frozen=True)
class StandIn:
    name: str
    root: Debian
    command: tuple[str, ...] = ()
    path: str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


BASE = StandIn(
    "python:stand-in", Debian(("python3", "python3-venv", "ca-certificates", "libstdc++6"))
)
OPENSSL = StandIn("python:3.11-slim", BASE.root)

_BUSYBOX = Debian(("busybox-static",), bare=True, finish=("/bin/busybox --install -s /bin",))
BUSYBOX = StandIn("busybox:1.37", _BUSYBOX, ("sh",))
PIPE_READER = replace(BUSYBOX, name="busybox:latest")
ALPINE = replace(BUSYBOX, name="alpine:latest")
PAUSE = StandIn("pause:stand-in", _BUSYBOX, ("sleep", "inf"))
NGINX = StandIn("nginx:1.7.9", _BUSYBOX, ("sh", "-c", "trap exit TERM; httpd -f & wait"))

# With the official image's user and PATH.
_POSTGRES = Debian(
    ("postgresql-15",), finish=("groupmod -o -g 999 postgres", "usermod -o -u 999 postgres")
)
POSTGRES = StandIn("postgres:15.14", _POSTGRES, path=f"/usr/lib/postgresql/15/bin:{BASE.path}")
NEWER_POSTGRES = replace(POSTGRES, name="postgres:15.15")
# Debian has one major version, so this only claims to be the next.
_CLAIM = "sh -c 'echo echo postgres 16.10 > /bin/postgres && chmod +x /bin/postgres'"
OTHER_MAJOR_POSTGRES = StandIn(
    "postgres:latest", replace(_BUSYBOX, finish=(*_BUSYBOX.finish, _CLAIM))
)

MARIADB = StandIn("mariadb:10.11", Debian(("mariadb-server",)))

# Like upstream's, it has no shell.
ETCD = StandIn("quay.io/coreos/etcd:v3.4.23", Debian(("etcd-server", "etcd-client"), bare=True))
NEWER_ETCD = replace(ETCD, name="quay.io/coreos/etcd:v3.4.24")

ALL = (
    BASE,
    OPENSSL,
    BUSYBOX,
    PIPE_READER,
    ALPINE,
    PAUSE,
    NGINX,
    POSTGRES,
    NEWER_POSTGRES,
    OTHER_MAJOR_POSTGRES,
    MARIADB,
    ETCD,
    NEWER_ETCD,
)
