"""Images made of Debian's packages, under the names of the public images that they stand in for.

The built-in cluster pulls nothing. Any other cluster pulls the real image of that name.
"""

from dataclasses import dataclass, replace

CONDA_PREFIX = "/opt/conda"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Debian:
    """A root file system. One that is `bare` is only unpacked: small and quick, but not set up."""

    packages: tuple[str, ...]
    bare: bool = False
    finish: tuple[str, ...] = ()  # Commands to run inside it.
    suite: str = "trixie"


@dataclass(frozen=True)
class StandIn:
    name: str
    root: Debian
    command: tuple[str, ...] = ()
    entrypoint: tuple[str, ...] = ()
    path: str = _PATH
    environment: tuple[str, ...] = ()
    user: str = ""
    stop_signal: str = ""
    conda: str = ""  # A package of conda-forge, to install at CONDA_PREFIX in a layer of its own.


def _as_999(user: str) -> tuple[str, ...]:
    return f"groupmod -o -g 999 {user}", f"usermod -o -u 999 {user}"


BASE = StandIn(
    "python:stand-in", Debian(("python3", "python3-venv", "ca-certificates", "libstdc++6"))
)
OPENSSL = StandIn("python:3.11-slim", BASE.root)

_BUSYBOX = Debian(("busybox-static",), bare=True, finish=("/bin/busybox --install -s /bin",))
BUSYBOX = StandIn("docker.io/library/busybox:1.37", _BUSYBOX, ("sh",))
STATIC_BUSYBOX = replace(BUSYBOX, name="docker.io/library/busybox:1.37-musl")
PIPE_READER = replace(BUSYBOX, name="busybox:latest")
ALPINE = replace(BUSYBOX, name="alpine:latest")
PAUSE = StandIn("pause:stand-in", _BUSYBOX, ("sleep", "inf"))
NGINX = StandIn("nginx:1.7.9", _BUSYBOX, ("sh", "-c", "trap exit TERM; httpd -f & wait"))

# With the official image's user, locale, PATH and stop signal.
_POSTGRES = Debian(
    ("postgresql-17", "libnss-wrapper", "locales", "xz-utils", "zstd"),
    finish=(
        *_as_999("postgres"),
        "localedef -i en_US -c -f UTF-8 en_US.UTF-8",
        "install -d -o postgres -g postgres -m 3777 /run/postgresql",
    ),
)
POSTGRES = StandIn(
    "docker.io/library/postgres:17.12-trixie",
    _POSTGRES,
    path=f"/usr/lib/postgresql/17/bin:{_PATH}",
    environment=("LANG=en_US.utf8", "PGDATA=/var/lib/postgresql/data"),
    stop_signal="SIGINT",
)
# Debian has one version at a time.
OLDER_POSTGRES = replace(
    POSTGRES,
    name="docker.io/library/postgres:17.6",
    conda="postgresql==17.6",
    path=f"{CONDA_PREFIX}/bin:{_PATH}",
)
OTHER_MAJOR_POSTGRES = replace(
    OLDER_POSTGRES, name="docker.io/library/postgres:16.10", conda="postgresql==16.10"
)
UNTAGGED_POSTGRES = replace(OTHER_MAJOR_POSTGRES, name="docker.io/library/postgres:latest")
# It only has to be recognised and refused.
_PRINT_VERSION = (
    r"""sh -c 'printf "#!/bin/sh\necho \"postgres (PostgreSQL) 17.12\"\n" > /bin/postgres'"""
)
ALPINE_POSTGRES = StandIn(
    "docker.io/library/postgres:17.12-alpine",
    replace(_BUSYBOX, finish=(*_BUSYBOX.finish, _PRINT_VERSION, "chmod +x /bin/postgres")),
)

# Like the official image, it listens on every address and logs to standard error.
_MARIADB = Debian(
    ("mariadb-server", "mariadb-backup", "openssl", "socat", "tzdata", "xz-utils", "zstd"),
    finish=(
        *_as_999("mysql"),
        r"sed -Ei 's/^(bind-address|log|user\s)/#&/' /etc/mysql/mariadb.conf.d/50-server.cnf",
        "install -d -o mysql -g mysql -m 0777 /run/mysqld",
    ),
)
MARIADB = StandIn("docker.io/library/mariadb:11.8.9", _MARIADB, environment=("LANG=C.UTF-8",))
OLDER_MARIADB = replace(
    MARIADB, name="docker.io/library/mariadb:10.11", root=replace(_MARIADB, suite="bookworm")
)

# Like upstream's, it has no shell.
ETCD = StandIn("quay.io/coreos/etcd:v3.5.21", Debian(("etcd-server", "etcd-client"), bare=True))
NEWER_ETCD = replace(ETCD, name="quay.io/coreos/etcd:v3.5.22")

VALKEY = StandIn(
    "docker.io/valkey/valkey:8.1.1",
    Debian(("valkey-server",), finish=_as_999("valkey")),
    ("valkey-server",),
)
OLDER_VALKEY = replace(VALKEY, name="docker.io/valkey/valkey:8.0.2")

_EXPORTERS = Debian(
    tuple(f"prometheus-{server}-exporter" for server in ("postgres", "mysqld", "redis")), bare=True
)
POSTGRES_EXPORTER = StandIn(
    "quay.io/prometheuscommunity/postgres-exporter:v0.17.1",
    _EXPORTERS,
    entrypoint=("prometheus-postgres-exporter",),
    user="65534",
)
MARIADB_EXPORTER = replace(
    POSTGRES_EXPORTER,
    name="quay.io/prometheus/mysqld-exporter:v0.17.2",
    entrypoint=("prometheus-mysqld-exporter",),
)
VALKEY_EXPORTER = StandIn(
    "docker.io/oliver006/redis_exporter:v1.69.0",
    _EXPORTERS,
    entrypoint=("prometheus-redis-exporter",),
    user="59000:59000",
)

ALL = tuple(each for each in list(globals().values()) if isinstance(each, StandIn))
