"""The tutorial, followed to the letter."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.cluster import PATIENCE

TUTORIAL = Path(__file__).parents[3] / "docs/getting-started/writing-an-operator.md"
BLOCK = re.compile(r"^```(yaml|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(command, shown, **settings):
    """In what the page shows, three dots stand for anything."""
    done = subprocess.run(
        command,
        shell=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        **settings,
    )
    pattern = ".*".join(map(re.escape, shown.strip().split("...")))
    assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"$ {command}\n{done.stdout}"
    assert (done.returncode != 0) == shown.startswith("Error:")


def test_every_command_prints_what_the_page_shows(cluster, tmp_path):
    path = os.pathsep.join((str(Path(sys.executable).parent), str(cluster.bin), os.defpath))
    variables = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(cluster.kubeconfig)}
    text, followed = TUTORIAL.read_text(), 0

    for language, block in BLOCK.findall(text):
        if language == "yaml":
            file = tmp_path / block.partition("\n")[0].removeprefix("# ")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block)
            continue
        for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = exchange.partition("\n")
            follow(command, shown, cwd=tmp_path, env=variables)
            followed += 1

    assert followed == text.count("\n$ ") > 0
