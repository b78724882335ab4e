"""Proposes the parked runs that have been approved.

Such a run has changed nothing, and others have run since. So it starts again from its first step,
with the state that is in the cluster now. It keeps its UID, which is what approvals refer to.
"""

from collections.abc import Iterator
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.engine.runs import records
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling import requests, run_controls
from kudo_py.engine.scheduling.proposals import DecisionInputs, Proposal
from kudo_py.engine.spec.desired_state import DesiredState


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal]:
    status = instance.status
    for run in status.parked_runs:
        if run_controls.awaits_approval(instance, run, inputs.plan_runs):
            continue
        target = inputs.desired
        if not run.cause.lifecycle:
            target = requests.desired_state_for_request(status, inputs, run.plan)
        if isinstance(target, DesiredState):
            request = RunRequest(
                run.plan,
                run.cause,
                run.uid,
                run.plan_run,
                run.inputs,
                secret_inputs=run.secret_inputs,
                yields=run.yields,
                follows=run.follows,
                failure=run.failure,
            )
            yield Proposal(request, target, records.without_parked(status, run))
