"""The snippet that keeps backups, run by real shells on a small file system of its own."""

import shutil
import subprocess

import pytest

UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
VOLUME = 'mount -t tmpfs -o size=16m none "$0"; cd "$0"; mkdir lost+found'
WRITE = 'write() { head -c "$1"M /dev/zero > "$2"; }'


@pytest.fixture(params=["dash", "bash"])
def run(request, author, tmp_path):
    """Runs commands in turn on an empty volume of 16 MiB. Gives their output and what is left."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("this machine allows no mount namespace")
    functions = author.fields('{% import "kudo/v2" as kudo %}v: {{ kudo.backup_functions() }}')["v"]
    assert "$$" not in functions

    def run(*commands):
        scripts = [f"{functions}\n{WRITE}\nlock_backups\n{each}" for each in commands]
        each = f'for script; do {request.param} -euc "$script" || echo FAILED; done'
        words = [*UNSHARE, "sh", "-ec", f"{VOLUME}; {each}; echo; echo $(ls -A)", tmp_path]
        done = subprocess.run([*words, *scripts], capture_output=True, text=True, check=True)
        output, _, left = done.stdout.strip().rpartition("\n")
        return output, set(left.split()) - {"lost+found"}

    return run


def test_retention_counts_only_automatic_backups(run):
    names = ("auto-1", "by-hand", "auto-2", "auto-3")
    output, left = run(*(f"save_backup {name} 2 write 1" for name in names))
    assert left == {"by-hand", "auto-2", "auto-3"}
    assert "FAILED" not in output
    assert "lost+found" not in output


def test_a_backup_that_sorts_before_the_others_is_not_deleted_as_it_is_made(run):
    assert run("save_backup auto-9 1 write 1", "save_backup auto-1 1 write 1")[1] == {
        "auto-1",
        "auto-9",
    }


def test_a_command_that_fails_midway_leaves_nothing_and_costs_nothing(run):
    broken = 'broken() { write 1 "$1"; false; true; }; save_backup auto-3 1 broken'
    output, left = run("save_backup auto-1 2 write 1", "save_backup auto-2 2 write 1", broken)
    assert (output.count("FAILED"), left) == (1, {"auto-1", "auto-2"})


def test_a_full_volume_gives_up_its_oldest_automatic_backups(run):
    output, left = run(*(f"save_backup auto-{number} 7 write 5" for number in range(5)))
    assert ("FAILED" in output, left) == (False, {"auto-2", "auto-3", "auto-4"})


def test_a_full_volume_keeps_the_newest_and_the_named_ones(run):
    output, left = run(*(f"save_backup {name} 7 write 6" for name in ("a", "auto-1", "auto-2")))
    assert "is full. Enlarge it, or delete one of: a auto-1" in output
    assert left == {"a", "auto-1"}


def test_a_name_is_not_reused_and_only_a_backup_is_deleted(run):
    wrong = ("save_backup a 1 write 1", "delete_backup lost+found", "delete_backup .")
    output, left = run("save_backup a 1 write 1", *wrong)
    assert (output.count("FAILED"), left) == (3, {"a"})
    assert "There is no backup lost+found. There are: a" in output
    assert run("save_backup a 1 mkdir", "delete_backup a")[1] == set()
