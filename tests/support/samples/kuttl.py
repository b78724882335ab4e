"""`kudo test` as a process, and suites for it to run."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from types import SimpleNamespace

from tests.support.cluster import PATIENCE
from tests.support.paths import REPOSITORY


def settings(kind, text=""):
    return f"apiVersion: kuttl.dev/v1beta1\nkind: {kind}\n{textwrap.dedent(text).strip()}\n"


def suite(text=""):
    return settings("TestSuite", f"{textwrap.dedent(text).strip()}\ntestDirs: [cases]")


def step(text):
    return settings("TestStep", text)


def script(text):
    return step("commands:\n- script: |\n" + textwrap.indent(textwrap.dedent(text).strip(), "    "))


def command_script(*rules):
    head = "apiVersion: sandbox.kudo.dev/v1\nkind: CommandScript\nmetadata: {name: script}\n"
    return f"{head}rules:\n" + "".join(f"- {rule}\n" for rule in rules)


def command_assert(*ran):
    head = "apiVersion: sandbox.kudo.dev/v1\nkind: CommandAssert\n"
    return f"{head}ran:\n" + "".join(f"- {each}\n" for each in ran)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.parent.name == "bin":
            path.chmod(0o755)
    return folder


def start(folder, *arguments, stdin=subprocess.DEVNULL, **variables):
    """It finds no cluster but the one that it is given."""
    own = {"KUBECONFIG": folder / "none", "KUBECACHEDIR": folder / ".cache"}
    environment = os.environ | {"PYTHONPATH": REPOSITORY} | own | variables
    return subprocess.Popen(
        [sys.executable, "-m", "kudo_py", "test", *arguments],
        cwd=folder,
        env=environment,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    with process:
        try:
            out, _ = process.communicate(timeout=5 * PATIENCE)
        finally:
            process.kill()
    print(out)  # Shown when the test fails.
    assert "Traceback" not in out
    verdicts = {name: word for word, name in re.findall(r"^--- (PASS|FAIL): (\S+)", out, re.M)}
    return SimpleNamespace(code=process.returncode, out=out, verdicts=verdicts)


def run(folder, *arguments, **variables):
    return finish(start(folder, *arguments, **variables))


def on(cluster):
    """The variables that make it the current cluster, with a kubectl."""
    return {"KUBECONFIG": cluster.kubeconfig, "PATH": f"{cluster.bin}:{os.environ['PATH']}"}


def kudos_suite(corpus, group, folder, more=""):
    """A copy of KUDO's cases, since one writes an archive beside itself. Gives their names."""
    shutil.copytree(corpus / "kuttl" / group, folder / "cases")
    shutil.copytree(corpus / "kuttl/manifests", folder / "manifests")
    for path in folder.rglob("*"):
        path.chmod(path.stat().st_mode | 0o200)
    fields = f"manifestDirs: [manifests]\ntimeout: {PATIENCE}\nparallel: 3\n{more}"
    write(folder, {"kudo-test.yaml": suite(fields)})
    return [case.name for case in (folder / "cases").iterdir()]


def named(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"


def outline(steps):
    return {
        each.name: [[one.name for one in its] for its in (each.applied, each.wanted, each.unwanted)]
        for each in steps
    }
