"""Finds the mistakes in how a plan stands to others: `onFailure`, `finally` and `concurrency`."""

from collections.abc import Callable, Iterator

from kudo_py.engine.spec.parsed_version import CLEANUP, ROLLBACK, ParsedVersion

WhyNotRunnable = Callable[[ParsedVersion, str], str]


def problems(
    parsed_version: ParsedVersion, name: str, why_not_runnable: WhyNotRunnable
) -> Iterator[tuple[str, str]]:
    """Yield each field of the plan that has a mistake, with the message."""
    plan = parsed_version.plans[name]
    if plan.concurrency != "exclusive" and name in (*parsed_version.lifecycle_plans, CLEANUP):
        when = "the Instance is deleted" if name == CLEANUP else "the spec changes"
        message = f'Plan "{name}" runs when {when}, so it cannot be `{plan.concurrency}`.'
        yield "concurrency", f"{message} Remove its `concurrency`."
    for problem in _on_failure_problems(parsed_version, name, why_not_runnable):
        yield "onFailure", problem
    for problem in _finally_problems(parsed_version, name, why_not_runnable):
        yield "finally", problem


def _on_failure_problems(
    parsed_version: ParsedVersion, name: str, why_not_runnable: WhyNotRunnable
) -> Iterator[str]:
    plan, subject = parsed_version.plans[name], f'The `onFailure` of plan "{name}"'
    listed = plan.on_failure_plans
    if plan.on_failure and name == CLEANUP:
        yield f'Plan "{CLEANUP}" cannot have an `onFailure`. Give its steps `retries` instead.'
        return
    if plan.on_failure and plan.on_failure not in (list(listed), *listed):
        yield f"{subject} must be the name of a plan, or a list of names."
    for index, other in enumerate(listed):
        if other in listed[:index]:
            yield f'{subject} lists "{other}" twice. Remove one.'
        elif other == ROLLBACK and plan.concurrency == "shared":
            yield f'{subject} cannot be "{ROLLBACK}": a shared plan changes nothing to roll back.'
        elif other != ROLLBACK and (problem := why_not_runnable(parsed_version, other)):
            yield f'{subject} is not "{ROLLBACK}" or a plan. {problem}'
        elif other != ROLLBACK:
            yield from _chain_problems(parsed_version, subject, other)


def _finally_problems(
    parsed_version: ParsedVersion, name: str, why_not_runnable: WhyNotRunnable
) -> Iterator[str]:
    plan, subject = parsed_version.plans[name], f'The `finally` of plan "{name}"'
    if not (other := plan.finally_plan):
        return
    if name == CLEANUP:
        yield f'Plan "{CLEANUP}" cannot have a `finally`, since no plan runs after it.'
    elif other == name:
        yield f"{subject} names the plan itself. Name another."
    elif problem := why_not_runnable(parsed_version, other):
        yield f"{subject} cannot run. {problem}"
    else:
        yield from _chain_problems(parsed_version, subject, other)
        yield from _waiting_problems(parsed_version, name)
        given = {each.name for each in plan.inputs}
        for each in parsed_version.plans[other].inputs:
            if each.required and each.default is None and each.name not in given:
                advice = "Give it a default, or declare it in both plans."
                yield f'{subject}, "{other}", would lack its input "{each.name}". {advice}'


def _waiting_problems(parsed_version: ParsedVersion, name: str) -> Iterator[str]:
    """Yield each exclusive plan that would keep a shared plan's `finally` waiting."""
    plans, plan = parsed_version.plans, parsed_version.plans[name]
    if plan.concurrency != "shared":
        return
    for other in dict.fromkeys((*plan.on_failure_plans, plan.finally_plan)):
        if other in plans and plans[other].concurrency == "exclusive":
            yield (
                f'Plan "{name}" is shared, but its `finally` would wait for other plans, such as '
                f'a stuck update, because "{other}" is not. Give "{other}" `concurrency: shared`.'
            )


def _chain_problems(parsed_version: ParsedVersion, subject: str, other: str) -> Iterator[str]:
    if parsed_version.plans[other].finally_plan:
        yield (
            f'{subject} is "{other}", whose own `finally` would not run then. '
            "Move the steps of one plan into the other."
        )
