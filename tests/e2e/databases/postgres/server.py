"""The bundled PostgreSQL, as its administrator and its clients reach it."""

import base64
from contextlib import contextmanager

from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import POSTGRES
from tests.support.cluster import eventually

SHOP = {"users": ["app"], "databases": [{"name": "shop", "owner": "app"}]}
SMALL = {"storage": "512Mi", "resources": {"requests": {"cpu": "10m"}}}

_INSERT = 'PGCONNECT_TIMEOUT=2 psql -h db-rw -U app shop -c "INSERT INTO numbers VALUES ($n)"'


class Postgres(Database):
    def __init__(self, space):
        super().__init__(space, "postgres")

    def primary(self):
        return int(self.space.status().outputs["primary"])

    def shell(self, script, member=None, *, check=True, env=(), text=None):
        pod = f"db-{self.primary() if member is None else member}-0"
        command = ("exec", "-i", pod, "-c", "postgres", "--", "env", *env, "sh", "-ec", script)
        return self.space.kubectl(*command, check=check, text=text or "")

    def admin(self, query, database="postgres", member=None):
        """As the superuser, inside a member's pod."""
        psql = "psql -XAtq -v ON_ERROR_STOP=1"
        return self.shell(psql, member, env=[f"PGDATABASE={database}"], text=query).stdout.strip()

    def ask(self, query, user="app", database="shop", host="db-rw", **settings):
        """As a client would, through a Service. Gives the answer, or else the error."""
        settings = (
            {"password": self.password(user), **settings}
            if "password" not in settings
            else settings
        )
        settings |= {"host": host, "user": user, "database": database, "connect_timeout": 3}
        env = [f"PG{name.upper()}={value}" for name, value in settings.items()]
        done = self.shell("psql -XAtq -v ON_ERROR_STOP=1", check=False, env=env, text=query)
        return (done.stderr if done.returncode else done.stdout).strip()

    def wait_answer(self, query, answer, **client):
        """A Service takes a moment to follow a change."""
        eventually(lambda: self.ask(query, **client) == answer, f"{query} to give {answer}")

    def password(self, user):
        secret = self.space.get("Secret", self.space.status().outputs["credentials"][user])
        return base64.b64decode(secret["data"]["password"]).decode()

    def rotate(self, user):
        self.run("rotate-password", user=user)
        self.space.wait_status(lambda got: got.run.plan == "accounts" and not got.active_run)

    def readers(self):
        """The pods to which db-ro sends clients."""
        return {
            endpoint["targetRef"]["name"]
            for each in self.space.list("discovery.k8s.io/v1/EndpointSlice")
            if each["metadata"]["labels"]["kubernetes.io/service-name"] == "db-ro"
            for endpoint in each["endpoints"] or ()
            if endpoint["conditions"]["ready"]
        }

    def certificate(self, member=None):
        """The one that the server presents."""
        connect = "openssl s_client -starttls postgres -connect localhost:5432"
        return self.shell(f"{connect} | openssl x509", member).stdout

    def started(self, member):
        return self.admin("SELECT pg_postmaster_start_time()", member=member)

    @contextmanager
    def written_to(self, **options):
        """A client of db-rw that never stops. None of its acknowledged rows may be missing."""
        self.wait_answer("CREATE TABLE IF NOT EXISTS numbers (n int); TRUNCATE numbers", "")
        password = {"secretKeyRef": {"name": "db-user-app", "key": "password"}}
        with self.writing(
            POSTGRES.name,
            _INSERT,
            lambda: self.admin("SELECT n FROM numbers", "shop").split(),
            env=[{"name": "PGPASSWORD", "valueFrom": password}],
            **options,
        ) as goes_on:
            yield goes_on
