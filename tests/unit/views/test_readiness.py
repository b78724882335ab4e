"""The sentence below the tree of plans."""

import pytest

from kudo_py.views.readiness import SUSPENSION, status_notice
from tests.unit.views.samples import instance, run


def ready(status, message):
    condition = {"type": "Ready", "status": status, "message": message}
    return [condition | {"reason": "", "lastTransitionTime": ""}]


UNHEALTHY = ready("False", "Pod db-0 crashes.")


@pytest.mark.parametrize(
    ("stored", "notice"),
    [
        (instance(conditions=ready("True", "All is well.")), ""),
        (instance(conditions=UNHEALTHY), "Not ready: Pod db-0 crashes."),
        (instance(conditions=UNHEALTHY, runs=[run(1, "deploy", "IN_PROGRESS")]), ""),
        (instance(conditions=UNHEALTHY, spec={"suspend": True}), SUSPENSION),
        (
            instance(conditions=UNHEALTHY, observedGeneration=0),
            "No controller has taken up the latest spec yet.",
        ),
    ],
)
def test_the_notice_says_what_the_plans_do_not(stored, notice):
    assert status_notice(stored) == notice


def test_the_notice_names_the_shard_that_has_not_observed_the_spec():
    stored = instance(observedGeneration=0, labels={"sharding.kudo.dev/holder": "blue"})
    assert status_notice(stored).startswith('No controller of shard "blue" ')
