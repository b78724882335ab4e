"""What the metrics hold on to."""

from kudo_py.api.progress import State
from kudo_py.api.runs import Run
from kudo_py.controller.metrics import Metrics

NOON = "2027-01-01T12:00:00Z"


def test_a_tenant_cannot_add_series_without_end():
    metrics = Metrics()
    ended = {"status": State.COMPLETE, "reason": "", "started_at": NOON, "finished_at": NOON}
    for number in (*range(1200), 0):
        metrics.count_run(Run.model_construct(plan=f"plan-{number}", **ended), None)

    def count(operator, plan):
        labels = {"operator": operator, "plan": plan, "result": "complete"}
        return metrics.registry.get_sample_value("kudo_plan_runs_total", labels)

    assert (count("", "plan-0"), count("", "plan-1100")) == (2, None)
    assert count("(other)", "(other)") == 200
