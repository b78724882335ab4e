from tests.chaos import incidents, storm_run
from tests.chaos.workload import MOVES


def test_every_verdict_holds_after_every_kind_of_fault(tmp_path):
    report = storm_run.run(tmp_path, seed=1, count=storm_run.STORM)

    assert not report.findings, f"{report}\nThe logs are in {tmp_path}."
    assert report.faults.keys() == storm_run.FAULTS.keys()
    assert report.moves.keys() >= {"install", *MOVES, *incidents.MOVES}
    assert all(report.checked.values()), report


def test_a_seed_fixes_the_faults():
    first, again, other = (list(storm_run.storms(seed, 510)) for seed in (1, 1, 2))

    assert first == again != other
    assert sum(map(len, first)) == 510
