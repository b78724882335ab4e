"""Completion, through the real shells and the real kubectl."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support.manifests import instance
from tests.support.paths import REPOSITORY

# Each prints what it would offer for the line in $LINE. zsh completes only on a terminal, so its
# two ways of offering are replaced.
DRIVERS = {
    "bash": """
        eval "$(kudo completion bash)"
        read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p kudo | grep -o '_kudo[a-z_]*') kudo
        printf '%s\\n' "${COMPREPLY[@]}"
        """,
    "zsh": """
        autoload -Uz compinit; compinit -u -D
        eval "$(kudo completion zsh)"
        _describe() { print -l -- ${${(P)3}%%:*} }; compadd() { print -l -- ${(P)5} }
        words=(${=LINE}); CURRENT=$#words
        $_comps[kudo]
        """,
    "fish": "kudo completion fish | source; complete -C $LINE | cut -f1",
}


@pytest.fixture
def run(tmp_path, cluster):
    """With the checkout's programs on the PATH, as an installation would make them."""
    scripts = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["scripts"]
    for name, entry in scripts.items():
        module, function = entry.split(":")
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport {module} as m\nm.{function}()\n")
        (tmp_path / name).chmod(0o755)
    variables = os.environ | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "PYTHONPATH": str(REPOSITORY),
        "HOME": str(tmp_path),
        "KUBECONFIG": str(cluster.kubeconfig),
    }

    def lines(*command, **more):
        done = subprocess.run(command, env=variables | more, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return [line.partition("\t")[0] for line in done.stdout.splitlines()]

    return lines


@pytest.mark.parametrize("shell", DRIVERS)
def test_a_shell_completes_commands_and_flags(run, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert run(shell, "-c", DRIVERS[shell], LINE="kudo pla") == ["plan"]
    assert run(shell, "-c", DRIVERS[shell], LINE="kudo plan trigger --ins") == ["--instance"]


def test_kubectl_completes_the_plugin(run, space):
    def offered(*words, **variables):
        return run(space.cluster.bin / "kubectl", "__complete", "kudo", *words, **variables)

    space.apply(instance("db"), instance("web"))
    assert offered("plan", "tr") == ["trigger", ":4"]
    assert offered("update", "-P", "") == [":0"]
    assert offered("update", "-n", space.name, "--instance", "d") == ["db", ":4"]
    assert offered("update", "--instance", "", KUBECONFIG="absent") == [":4"]
    assert offered("nonsense", "--x") == [":4"]
