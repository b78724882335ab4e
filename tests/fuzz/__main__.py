"""Fuzzes the project's parsers: `make fuzz ARGS='--seed 7 --scale 200 folders'`.

A case depends on its fuzzer, the seed, its number and the samples. The files of one that fails
are kept.
"""

import argparse
import secrets
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

from tests.fuzz import kuttl, loading, notations, substitution
from tests.fuzz.caps import FAULT, capped

# With the number of cases at a scale of 1. Each takes a Random and an empty folder.
FUZZERS = {
    substitution.positions: 60,
    substitution.holes: 150,
    loading.folders: 40,
    loading.flavours: 24,
    loading.archives: 80,
    loading.charts: 30,
    loading.bundles: 50,
    kuttl.cases: 80,
    kuttl.suites: 80,
    notations.yaml_texts: 100,
    notations.durations: 100,
    notations.amounts: 100,
    notations.cron_lines: 100,
    notations.references: 100,
    notations.versions: 100,
}


def main():
    by_name = {each.__name__: each for each in FUZZERS}
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("fuzzers", nargs="*", help=f"by default all: {', '.join(by_name)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--scale", type=int, default=40, help="1 is the size in `make test`")
    parser.add_argument("--case", type=int, help="run only the case with this number")
    options = parser.parse_args()
    if unknown := set(options.fuzzers) - set(by_name):
        parser.error(f"there is no fuzzer {min(unknown)}")
    print(f"Seed {options.seed}", flush=True)
    root, faults = Path(tempfile.mkdtemp(prefix="kudo-fuzz-")).resolve(), 0
    for fuzzer in map(by_name.get, options.fuzzers or by_name):
        every = range(FUZZERS[fuzzer] * options.scale)
        numbers = every if options.case is None else [options.case]
        faults += _fuzz(fuzzer, options.seed, numbers, root)
    if faults:
        sys.exit(f"{faults} cases failed. Their files are in {root}.")
    root.rmdir()


def _fuzz(fuzzer, seed, numbers, root):
    name, verdicts = fuzzer.__name__, Counter()
    for outcome in capped(partial(_run_case, fuzzer, seed, root), numbers):
        verdicts[outcome.verdict] += 1
        if outcome.verdict == FAULT:
            print(f"\nmake fuzz ARGS='{name} --seed {seed} --case {outcome.case}'", file=sys.stderr)
            print(*(line[:300] for line in outcome.detail.split("\n")), sep="\n", file=sys.stderr)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    print(f"{name}: {counts}", flush=True)
    return verdicts[FAULT]


def _run_case(fuzzer, seed, root, number):
    scratch = root / f"{fuzzer.__name__}-{number}"
    scratch.mkdir()
    verdict = fuzzer(Random(f"{fuzzer.__name__} {seed} {number}"), scratch)
    shutil.rmtree(scratch)
    return verdict


if __name__ == "__main__":
    main()
