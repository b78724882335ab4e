"""The MariaDB operator's Instance, seen by its administrator and by a client in another pod."""

import base64
from pathlib import Path

from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import MARIADB
from tests.support.cluster import eventually

AWKWARD = (Path(__file__).parent / "awkward.sql").read_text()
PRIVATE = "private-row"
ODD_PASSWORD = "it's \\ a `pass`;\n $(word) å\n"
VERIFIED = ("--ssl-ca=/tls/ca.crt", "--ssl-verify-server-cert")
PLAIN = ("--skip-ssl",)

_AUTHORITY = {"secretName": "db-tls", "items": [{"key": "ca.crt", "path": "ca.crt"}]}
_TLS = {"/tls": {"secret": _AUTHORITY | {"optional": True}}}
# Past the broken view, and without the account whose password is new at each start.
_DUMP = """
    dump='mariadb-dump --defaults-file=/tmp/admin.cnf --max-allowed-packet=1G --skip-comments'
    /scripts/dbctl sql -Ne 'SHOW DATABASES'
    $dump --system=users | grep -v _kudo | sort
    $dump --force --routines --events --hex-blob --dump-history --skip-extended-insert \\
      --databases $(/scripts/dbctl sql -Ne 'SHOW DATABASES' | grep -vE '^(mysql|sys|.*_schema)$') \\
      > /tmp/dump
    cut -c -300 /tmp/dump; sha256sum < /tmp/dump; rm /tmp/dump
"""


class MariaDB(Database):
    def __init__(self, space):
        super().__init__(space, "mariadb")

    def begin_install(self):
        self.kudo("install", "mariadb")

    def shell(self, script, *, check=True):
        """In the server's pod."""
        command = ("exec", "db-0", "-c", "agent", "--", "bash", "-c", script)
        return self.space.kubectl(*command, check=check).stdout

    def sql(self, statements):
        """As the administrator."""
        client = ("/scripts/dbctl", "sql", "-BN", "--default-character-set=utf8mb4")
        done = self.space.kubectl("exec", "-i", "db-0", "--", *client, text=statements)
        return done.stdout.strip()

    def containers(self):
        statuses = self.space.get("Pod", "db-0")["status"]["containerStatuses"]
        return {each["name"]: each["containerID"] for each in statuses}

    def dump(self):
        return self.shell(_DUMP).splitlines()

    def secret(self, key="password"):
        return base64.b64decode(self.space.get("Secret")["data"][key]).decode()

    def start_client(self, name="client", image=MARIADB, avoid=""):
        self.start_pod(name, image.name, "sleep inf", mounts=_TLS, avoid=avoid)
        self.space.wait_for("Pod", name, lambda pod: pod["status"]["phase"] == "Running")

    def ask(self, query, user="app", password=None, options=VERIFIED, pod="client"):
        """Through the Service. Returns the rows, or the error."""
        password = password or self.secret("rootPassword" if user == "root" else "password")
        client = ("mariadb", "--no-defaults", "--host=db", "--connect-timeout=3", *options)
        login = (f"--user={user}", f"--password={password}")
        done = self.space.kubectl("exec", pod, "--", *client, *login, "-BNe", query, check=False)
        return (done.stderr if done.returncode else done.stdout).strip()

    def wait_answer(self, query, answer, **how):
        """A Service and a NetworkPolicy learn of a new pod a moment after it is ready."""
        eventually(lambda: answer in self.ask(query, **how), f"{answer!r} from {query!r}")

    def writes(self, **options):
        self.sql("CREATE TABLE app.written (n INT PRIMARY KEY)")
        client = f"mariadb --no-defaults -h db -u app --connect-timeout=10 {' '.join(VERIFIED)}"
        password = {"secretKeyRef": {"name": "db", "key": "password"}}
        return self.writing(
            MARIADB.name,
            f'timeout 30 {client} -e "INSERT INTO app.written VALUES ($n)"',
            lambda: self.sql("SELECT n FROM app.written").split(),
            env=[{"name": "MYSQL_PWD", "valueFrom": password}],
            mounts=_TLS,
            **options,
        )

    def restore(self, backup):
        self.run("restore", ["restore"], backup=backup)

    def refusal_to_restore(self, backup):
        return self.attempt("restore", ["restore"], backup=backup).message

    def backups(self):
        """As the plan lists them when it is asked for one that does not exist."""
        message = self.attempt("delete-backup", backup="missing").message
        return message.partition("There are: ")[2].split()

    def replace_pod(self):
        """That also ends the kubelet's growing pause before each restart of a container."""
        self.space.kubectl("delete", "pod", "db-0")
        self.wait_serving()

    def wait_serving(self):
        def answers():
            return self.shell("/scripts/dbctl sql -Ne 'SELECT 1'", check=False)

        eventually(answers, "the server")

    def wait_unready(self, text=""):
        def is_unready(status):
            ready = status.condition("Ready")
            return ready.status == "False" and text in ready.message

        self.space.wait_status(is_unready)

    def wait_recovered(self):
        self.space.wait_status(lambda status: status.condition("Ready").status == "True")

    def reported(self):
        """All that people who cannot read the database may see."""
        kinds = "instances,planruns,events,pods"
        logs = ("logs", "--tail=-1", "--selector=batch.kubernetes.io/job-name")
        return (
            self.space.kubectl("get", kinds, "-o", "yaml").stdout
            + self.space.kubectl(*logs, check=False).stdout
        )
