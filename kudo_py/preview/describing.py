"""From what a task wrote to the dry-run cluster, to what may be said of it."""

import shlex
from collections import defaultdict
from collections.abc import Awaitable
from dataclasses import replace

from kudo_py.api import marks
from kudo_py.api.operator_version import Task
from kudo_py.engine import outputs
from kudo_py.engine.drift import ObjectKey
from kudo_py.engine.health import runs_once
from kudo_py.engine.outcome import Blocked, Failed, Outcome, Retry
from kudo_py.engine.stamping import ref_of
from kudo_py.engine.target import Target
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.preview import restarts, secrecy
from kudo_py.preview.comparing import Path, essence, masked, unified
from kudo_py.preview.dry_cluster import Write
from kudo_py.preview.forecast import Deed, Effect
from kudo_py.preview.notebook import Notebook
from kudo_py.render import RenderError
from kudo_py.tasks import faults
from kudo_py.tasks.occasion import Occasion
from kudo_py.tasks.rendering import StepRendering


class Describer:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._secret: dict[ObjectKey, set[Path]] = defaultdict(set)
        self._said: set[str] = set()
        self.is_blind = False
        """Whether it is unknown where live objects hold secrets, so that none can be shown."""

    async def learn(self, target: Target, plan: str, occasion: Occasion | None = None) -> None:
        """Where the plan puts secret values."""
        async for key, path in secrecy.secret_fields(self._notebook, target, plan, occasion):
            self._secret[key].add(path)

    async def of(self, subject: str, work: Awaitable[Outcome]) -> list[Effect]:
        notebook = self._notebook
        try:
            outcome = await work
        except ApiError as error:
            outcome = (
                Retry(f"{subject}: {error}") if error.forbidden else faults.refusal(error, subject)
            )
        writes = notebook.cluster.take_writes()
        if len(writes) > 1 and writes[-1].after and runs_once(writes[-1].after):
            writes = writes[-1:]  # Deleting the last run's Job is part of running it.
        by_object: dict[ObjectKey, list[Write]] = defaultdict(list)
        for write in writes:
            by_object[ref_of(write.after or write.before or {}).key].append(write)
        lasting = (each for each in by_object.values() if each[0].before or each[-1].after)
        effects = [await self._of_writes(each) for each in lasting]
        for remark in notebook.remarks:
            if remark not in self._said:
                self._said.add(remark)
                effects.append(Effect(Deed.NOTE, remark))
        if isinstance(outcome, Failed | Blocked | Retry):
            deed = Deed.UNKNOWN if isinstance(outcome, Retry) else Deed.FAIL
            effects.append(Effect(deed, outcome.message))
        return effects

    async def of_command(self, task: Task, turn: StepRendering) -> Effect:
        key, command = await secrecy.command_of(task, turn)
        safe = masked(command, self._secret[key])
        if not isinstance(safe, dict):
            return Effect(Deed.RUN, f'the command of task "{task.name}" {safe}')
        line = shlex.join(safe["words"].values())
        stdin = tuple(f"< {each}" for each in safe["stdin"].splitlines())
        return Effect(Deed.RUN, f"{line} (in {safe['where']})", stdin)

    def unrendered(self, error: RenderError, target: Target) -> Effect:
        is_unknowable = outputs.may_be_awaited_by(error.template, target.blueprint)
        return Effect(Deed.UNKNOWN if is_unknowable else Deed.FAIL, str(error))

    def redacted(self, effect: Effect) -> Effect:
        """For messages, and for a value that someone has copied to where no template puts it."""
        redact, holds_secret = self._notebook.redact, self._notebook.holds_secret
        diff = tuple(redact(line) if holds_secret(line) else line for line in effect.diff)
        # A message may quote part of a value, but a name that shares some letters is no leak.
        may_quote = effect.deed in (Deed.FAIL, Deed.UNKNOWN) or holds_secret(effect.subject)
        return replace(
            effect, subject=redact(effect.subject) if may_quote else effect.subject, diff=diff
        )

    async def _of_writes(self, writes: list[Write]) -> Effect:
        """Say what the writes to one object come to."""
        before, after = writes[0].before, writes[-1].after
        is_replaced = any(each.after is None for each in writes)
        ref = ref_of(after or before or {})
        if after is None:
            return Effect(Deed.DELETE, str(ref))
        if before and not is_replaced and essence(before) == essence(after):
            return Effect(Deed.LEAVE, str(ref))
        diff = tuple(unified(before, after, self._secret[ref.key]))
        if before is None:
            return Effect(Deed.RUN if runs_once(after) else Deed.CREATE, str(ref), diff)
        pods: tuple[str, ...] = ()
        stops_pods = is_replaced and restarts.stops_pods(before, after)
        if stops_pods or restarts.changes_pods(before, after):
            labels = f"{marks.INSTANCE}={self._notebook.metadata.name}"
            found = await self._notebook.cluster.within(ref.namespace).select(POD, labels)
            pods = (restarts.pods_of if stops_pods else restarts.restarted)(after, found)
        if self.is_blind:
            diff = ("(not shown: the installed revision cannot be read, to tell what is secret)",)
        return Effect(Deed.REPLACE if is_replaced else Deed.CHANGE, str(ref), diff, pods)
