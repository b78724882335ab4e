"""An earlier release, from the repository's history.

As a program, it is that release's `kudo`. Its first argument is the folder of the source.
"""

import runpy
import subprocess
import sys

from tests.support.paths import REPOSITORY

COMMIT = "e25f54b"


def unpack(folder, paths=("kudo_py", "crds")):
    """Writes those of its files into the folder. Returns False if the clone lacks the commit."""
    git = ["git", "-C", REPOSITORY]
    if subprocess.run([*git, "cat-file", "-e", COMMIT], capture_output=True).returncode:
        return False
    archive = subprocess.check_output([*git, "archive", COMMIT, *paths])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return True


if __name__ == "__main__":
    sys.path.insert(0, sys.argv.pop(1))
    import kudo_py

    assert kudo_py.__file__.startswith(sys.path[0]), "Today's source has been imported."
    runpy.run_module("kudo_py", run_name="__main__")
