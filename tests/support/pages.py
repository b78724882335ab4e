"""Follows a page of the manual as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from kudo_py import kyaml
from tests.support.cluster import PATIENCE
from tests.support.paths import REPOSITORY

_BLOCK = re.compile(r"^```(yaml|jinja|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Page:
    """A `yaml` or `jinja` block is a file, whose path is in the comment on its first line. With
    ", continued" after the path, it adds to the file. A `console` block has commands and what they
    print, in which three dots stand for anything. The test's namespace takes the place of
    `default`."""

    def __init__(self, name, space, folder):
        self._unread = (REPOSITORY / "docs" / name).read_text()
        self._namespace = space.name
        self._folder = folder
        config = kyaml.load(space.cluster.kubeconfig.read_text(), source="the kubeconfig")
        config["contexts"][0]["context"]["namespace"] = space.name
        (folder / "kubeconfig").write_text(kyaml.dump(config))
        path = str(Path(sys.executable).parent), str(space.cluster.bin), os.defpath
        self._variables = {
            "PATH": os.pathsep.join(path),
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
        }

    def skip_to(self, text):
        self._unread = self._unread[self._unread.index(text) :]

    def follow(self, until=None):
        """Goes on to the heading `until`, or to the end of the page."""
        end = self._unread.index(f"\n## {until}\n") if until else len(self._unread)
        text, self._unread = self._unread[:end], self._unread[end:]
        blocks, followed = _BLOCK.findall(text), 0
        for language, block in blocks:
            if language != "console":
                path, continued, _ = block.partition("\n")[0].partition(", continued")
                file = self._folder / path.removeprefix("# ")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(file.read_text() + block if continued else block)
                continue
            for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = exchange.partition("\n")
                self.run(command, shown)
                followed += 1
        assert blocks
        assert followed == text.count("\n$ ")

    def run(self, command, shown="..."):
        """The command must fail if a line of `shown` begins with "Error:", and only then."""
        done = subprocess.run(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
            cwd=self._folder,
            env=self._variables,
        )
        printed = done.stdout.strip().replace(self._namespace, "default")
        print(f"$ {command}\n{printed}")  # Shown when the test fails.
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}\n{printed}"
        assert (done.returncode != 0) == bool(re.search("^Error:", shown, re.MULTILINE))
