"""`python -m tests.e2e.harness COMMAND...` runs a command beside a new cluster with real pods."""

import os
import shutil
import sys

from kudo_py.errors import KudoError
from tests.e2e.harness.enclosure import enclosure

_OTHERWISE = (
    "To use a cluster of your own instead: make e2e KUBECONFIG_FILE=... IMAGE=... "
    "(see docs/contributing/end-to-end-tests.md)."
)


def main(command: list[str]) -> int:
    if not command:
        raise KudoError("Name a command to run beside the cluster, such as `bash`.")
    if sys.platform != "linux" or not shutil.which("apt-get"):
        raise KudoError(f"The built-in cluster is made of Debian's packages. {_OTHERWISE}")
    if os.geteuid() != 0:
        raise KudoError(
            "The built-in cluster needs root, for its namespaces and its containers. "
            f"Run `sudo make e2e`. {_OTHERWISE}"
        )
    with enclosure() as inside:
        return inside.run("images", offline=False) or inside.run("cluster", *command, offline=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KudoError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
