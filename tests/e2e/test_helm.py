"""The example of a chart with a backup plan, rendered by the helm that the image carries."""

import subprocess
import sys

from kudo_py.api.progress import State
from tests.support.manifests import plan_run
from tests.support.samples.charts import EXAMPLE


def test_a_chart_with_a_hook_is_installed_and_backed_up(space):
    where = ["--kubeconfig", space.cluster.kubeconfig, "--namespace", space.name]
    package = [EXAMPLE / "with-backup", "--instance=db", "--parameter=greeting=Hello"]
    subprocess.run([sys.executable, "-m", "kudo_py", "install", *package, *where], check=True)
    space.wait_ready()
    assert space.kubectl("logs", "job/db-check").stdout.splitlines()[-1] == "Hello"
    space.apply(plan_run("backup"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert space.kubectl("logs", "job/db-backup").stdout.split() == ["6", "/backups/2.html"]
