"""The short form of `make fuzz`, and proof that its caps and its oracles can fail."""

import re
import signal
import subprocess
import sys
from random import Random

import pytest

from kudo_py import kyaml
from kudo_py.errors import KudoError
from kudo_py.render import RenderError
from tests.fuzz import caps, kuttl, loading, notations, substitution
from tests.fuzz.__main__ import FUZZERS
from tests.support.paths import REPOSITORY

# The caps are tried in a fresh process: a fork of pytest has its threads and its memory.
_CAPPED = """
import os, re, signal, socket, subprocess, sys
from tests.fuzz.caps import capped

def run(code):
    exec(code)
    return "fine"

for outcome in capped(run, ["pass", sys.argv[1], "pass"], **eval(sys.argv[2])):
    print(outcome.verdict, *outcome.detail.splitlines()[-1:])
"""


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_fixed_seed_finds_no_fault_and_gets_past_the_refusals():
    _, *lines = python("-m", "tests.fuzz", "--seed", "1", "--scale", "1")
    assert [line.partition(":")[0] for line in lines] == [each.__name__ for each in FUZZERS]
    for line in lines:
        assert re.search("exact|valid|loaded|imported|read", line)


@pytest.mark.parametrize(
    ("code", "limits", "said"),
    [
        ("{}['a']", {}, "KeyError: 'a'"),
        ("re.match('(a*)*b', 'a' * 99)", {"cpu_seconds": 0.2}, "more than 0.2 s of CPU time"),
        ("signal.pause()", {"wait_seconds": 2}, "did not end within 2 s"),
        ("os.abort()", {}, f"ended with status {-signal.SIGABRT}"),
        ("subprocess.run(['true'])", {}, "OutOfBounds: subprocess.Popen"),
        ("sys.audit('socket.connect', None, None)", {}, "OutOfBounds: socket.connect"),
        pytest.param(
            f"bytes({caps.MEMORY_BYTES})",
            {},
            "MemoryError",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps memory"),
        ),
    ],
)
def test_a_case_past_a_cap_is_a_fault_and_the_next_one_runs(code, limits, said):
    before, fault, after = python("-c", _CAPPED, code, repr(limits))
    assert before == after == "fine"
    assert fault.startswith("fault") and said in fault


def pasted(template, params):
    """Substitution as text, in which a value can become structure."""
    try:
        return kyaml.load_all(template.replace("{{ params.x }}", params["x"]), source="t.yaml")
    except kyaml.YamlError as error:
        raise RenderError(error.source, error.line, error.problem) from None


def refuse(*arguments, **options):
    raise KudoError("Something is wrong somewhere.")


def stripped(template, params, rendered=substitution._rendered):
    trimmed = {key: x.strip() if isinstance(x, str) else x for key, x in params.items()}
    return rendered(template, trimmed)


@pytest.mark.parametrize(
    ("fuzzer", "owner", "name", "broken"),
    [
        (substitution.positions, substitution, "_rendered", stripped),
        (substitution.holes, substitution, "_rendered", pasted),
        (loading.folders, loading, "open_folder", refuse),
        (loading.archives, loading, "open_folder", refuse),
        (kuttl.cases, kuttl.steps, "read_file", refuse),
        (kuttl.suites, kuttl, "load_suite", refuse),
        (notations.yaml_texts, kyaml, "dump", lambda data: "{}"),
    ],
)
def test_an_oracle_notices_a_broken_parser(fuzzer, owner, name, broken, monkeypatch, tmp_path):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        for seed in range(100):
            (scratch := tmp_path / str(seed)).mkdir()
            fuzzer(Random(seed), scratch)
