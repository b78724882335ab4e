"""Ways to break the controller, each with the verdict that must notice. Patched in from outside.

Most leave a status which says that all is well.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import AsyncMock

from kudo_py.api.runs import Cause
from kudo_py.controller.instance import controller, shard_handover, teardown
from kudo_py.controller.process import uninstall_guard, webhook
from kudo_py.controller.values import retained_values
from kudo_py.engine.automation import checks, firing
from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.base.outcome import Done, Retry, Waiting
from kudo_py.engine.data import checkpoints, volumes
from kudo_py.engine.runs import starting, transitions
from kudo_py.engine.runs.step_progress import item_outputs
from kudo_py.engine.scheduling import cleanup_spec, proposals, run_controls, triggered_runs
from kudo_py.engine.status import automation_conditions
from kudo_py.tasks.applier import applying
from kudo_py.tasks.kinds import apply, delete
from kudo_py.tasks.kinds.execute import ending
from tests.chaos.packages import GATED

UNGUARDED = "keeps-no-guard"
"""The one sabotage that cannot be aimed at a single Instance."""


class Sabotage(NamedTuple):
    verdict: str
    owner: object
    """A tuple, if several modules have the attribute."""
    attribute: str
    stand_in: Callable
    """Is given the function that it replaces, and then that function's arguments."""


async def _skips_updates(apply_object, ctx, item):
    is_update = item.ref.name.endswith("-done") and item.ref.key in ctx.state.inventory
    return Done() if is_update else await apply_object(ctx, item)


async def _skips_migrations(run, task, ctx):
    return Done() if task.name == "migration" else await run(task, ctx)


def _repeats_commands(usual, task, ctx, command, error):
    ctx.advance(pod="")
    return Retry(str(error))


async def _skips_backups(run, task, ctx):
    return Done() if ctx.run.plan == "backup" else await run(task, ctx)


def _deletes_claims(usual, ctx, *, outside):
    return [each for each in ctx.state.inventory.values() if each.is_outside == outside]


def _changes_passwords(usual, kept, name, status):
    return "another-password" if status.completed else usual(kept, name, status)


def _treats_as(concurrency, plan):
    return lambda usual, request, to: concurrency if request.plan == plan else usual(request, to)


def _repeats_finally(usual, status, run):
    is_first = sum(each.follows == run.follows for each in status.runs) == 1
    return status if run.cause is Cause.FINALLY and is_first else usual(status, run)


def _skips_finally(usual, status, run, now):
    return usual(status, run.replace(finally_plan=""), now)


def _drops_preempted(usual, status, uid, failure, now):
    return usual(status, uid, replace(failure, reason="Interrupted"), now)


def _never_fires(usual, trigger, entry, stopwatch, *_, **__):
    return firing.Decision(entry, stopwatch)


def _never_clears(usual, state, *arguments):
    return state if state.is_failing else usual(state, *arguments)


_ASK_CONCURRENCY = starting, proposals

OF_REACTIONS = {
    "runs-two-at-once": Sabotage(
        "one_exclusive_run", _ASK_CONCURRENCY, "concurrency_of", _treats_as("shared", "backup")
    ),
    "fires-unasked": Sabotage("no_false_alarm", Observations, "lacks", lambda *_: False),
    "fires-again": Sabotage(
        "no_second_failover", triggered_runs, "activity_of", lambda *_: firing.Activity.NONE
    ),
    "never-fires": Sabotage("no_incident_missed", firing, "decide", _never_fires),
    "drops-answers": Sabotage(
        "quorum_heard", item_outputs, "_map", lambda usual, items, name: usual(items[:1], name)
    ),
    "repeats-finally": Sabotage(
        "no_finally_twice", transitions, "_with_follow_up_done", _repeats_finally
    ),
    "skips-finally": Sabotage("no_finally_lost", transitions, "_ended", _skips_finally),
    "drops-preempted": Sabotage("preempted_run_resumed", transitions, "fail", _drops_preempted),
    "preempts-shared": Sabotage(
        "no_shared_run_cut_short",
        _ASK_CONCURRENCY,
        "concurrency_of",
        _treats_as("exclusive", "snapshot"),
    ),
    "hides-checks": Sabotage(
        "failed_check_shown", automation_conditions, "failed_checks", lambda *_: ""
    ),
    "never-clears": Sabotage("failed_check_cleared", checks, "next_state", _never_clears),
}
"""These harm only an Instance of the reactive operator."""

SABOTAGES = {
    **OF_REACTIONS,
    "skips-updates": Sabotage("last_spec_reached", apply, "apply_object", _skips_updates),
    "skips-a-step": Sabotage("steps_in_order", apply.KIND, "run", _skips_migrations),
    "forgets-jobs": Sabotage("no_job_twice", applying, "_is_of_this_run", lambda *_: False),
    "repeats-commands": Sabotage(
        "no_command_twice", ending, "_handle_missing_status", _repeats_commands
    ),
    "skips-backups": Sabotage("no_request_lost", apply.KIND, "run", _skips_backups),
    "leaves-roles": Sabotage(
        "nothing_orphaned", teardown, "_delete_inventory", AsyncMock(return_value=Done())
    ),
    "deletes-anything": Sabotage(
        "nothing_foreign_touched", delete, "why_not_writable", AsyncMock(return_value=None)
    ),
    "never-lets-go": Sabotage(
        "no_finalizer_stuck", teardown, "_remove_finalizer", AsyncMock(return_value=Waiting(""))
    ),
    "skips-cleanup": Sabotage(
        "no_cleanup_skipped", cleanup_spec, "cleanup_target", lambda *_: None
    ),
    "opens-gates": Sabotage("no_gate_skipped", run_controls, "approved_steps", lambda *_: {GATED}),
    "deletes-claims": Sabotage("no_claim_deleted", teardown, "_entries_to_delete", _deletes_claims),
    "changes-passwords": Sabotage(
        "no_password_changed", retained_values, "_value", _changes_passwords
    ),
    "remakes-claims": Sabotage("no_claim_made_again", volumes, "protected_claims", lambda *_: []),
    "replays-requests": Sabotage(
        "no_request_repeated", checkpoints, "original_of", lambda *_: None
    ),
    UNGUARDED: Sabotage(
        "no_definition_removed", uninstall_guard.UninstallGuard, "_reconcile", AsyncMock()
    ),
    "never-hands-over": Sabotage("right_shard", shard_handover, "_hand_over", AsyncMock()),
    "admits-mistakes": Sabotage(
        "webhook_answers", webhook, "_check", lambda *_: webhook._Admission()
    ),
}

_instance = ContextVar("instance", default="")


def commit(name, victim=None):
    """Against the Instance of that name, or all."""
    _, owner, attribute, stand_in = SABOTAGES[name]

    def choose(usual, *arguments, **options):
        is_hit = victim in (None, _instance.get())
        return stand_in(usual, *arguments, **options) if is_hit else usual(*arguments, **options)

    for each in owner if isinstance(owner, tuple) else [owner]:
        _wrap(each, attribute, choose)
    _wrap(controller, "reconcile", _noting_the_instance)
    _wrap(webhook, "_review", _noting_the_mistake)


def _wrap(owner, attribute, wrapper):
    usual = getattr(owner, attribute)
    # A function, so that in a class it is a method.
    setattr(owner, attribute, lambda *arguments, **options: wrapper(usual, *arguments, **options))


def _noting_the_instance(reconcile, manager, key):
    _instance.set(key[1])
    return reconcile(manager, key)


def _noting_the_mistake(judge, manager, request):
    _instance.set(request["name"].removesuffix("-mistake"))
    return judge(manager, request)
