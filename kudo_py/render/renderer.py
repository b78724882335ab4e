"""Sends rendering jobs to the workers, and tells a template's error from a worker's failure."""

import signal
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from kudo_py.render import limits
from kudo_py.render.errors import RenderError, WorkerError
from kudo_py.render.helm import CHART
from kudo_py.render.helm.program import find_helm
from kudo_py.render.model import Answers, Context, Manifest, Release, RenderedChart, TemplateSet
from kudo_py.render.observed import Evaluation, everything_in
from kudo_py.render.pool import Pool
from kudo_py.render.process import Worker, WorkerGoneError
from kudo_py.render.uses import Use

# Every idle worker may turn out to be dead before a fresh one gets its turn.
_ATTEMPTS = limits.WORKERS + 2
_BLANK = Context("", "", {}, None, "", "", "", "", "", "", 0)
_NO_FILES = TemplateSet("", "jinja", {})
_IF_GO = "(It was read as Jinja. If the package is for KUDO, set templateEngine: go.)"


@dataclass(frozen=True)
class _Job:
    wanted: Literal[
        "objects", "document", "value", "text", "answer", "cel", "check", "uses", "chart"
    ]
    templates: TemplateSet
    names: Sequence[str]
    context: Context | None = None
    variables: dict[str, Any] | None = None


class Renderer:
    """Starts workers as they are needed, and stops them when its `async with` block ends."""

    def __init__(
        self, *, cpu_seconds: float = limits.CPU_SECONDS, wall_seconds: float = limits.WALL_SECONDS
    ) -> None:
        self._pool = Pool(limits.WORKERS, wall_seconds)
        self._cpu_seconds = cpu_seconds
        self.capabilities: Callable[[], Awaitable[tuple[str, list[str]]]] | None = None
        """Reads the cluster's version and APIs for charts. If unset, helm's defaults apply."""
        self.look_up: Callable[[Any], Awaitable[dict[str, Any]]] | None = None
        """Answers a chart's `lookup` in a plan that is rendered apart from any run."""
        self._problems_by_signal: dict[int, str] = {
            signal.SIGSEGV: limits.TOO_DEEP,
            signal.SIGABRT: limits.TOO_MUCH_MEMORY,  # How Starlark's interpreter ends without it.
        }

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.close()

    async def render(
        self, templates: TemplateSet, names: Sequence[str], context: Context, *, tenant: str = ""
    ) -> list[Manifest]:
        """Return the objects of the named templates, in order.

        Tenants take turns at the workers.
        """
        return await self._run(_Job("objects", templates, names, context), tenant) if names else []

    async def document(
        self, templates: TemplateSet, name: str, context: Context, *, tenant: str = ""
    ) -> Any:
        """Return a template's one document, or None. It need not be a Kubernetes object."""
        (only,) = await self._run(_Job("document", templates, [name], context), tenant)
        return only.body

    async def evaluate(
        self,
        templates: TemplateSet,
        names: Sequence[str],
        context: Context,
        *,
        as_text: bool = False,
        tenant: str = "",
    ) -> list[Any]:
        """Return the text of each Jinja template, or the value of its one `{{ … }}`."""
        job = _Job("text" if as_text else "value", templates, names, context)
        return [each.body for each in await self._run(job, tenant)] if names else []

    async def observe(
        self, templates: TemplateSet, name: str, context: Context, *, as_text: bool = False
    ) -> Evaluation:
        """Evaluate a field of a check or a trigger. Its error is returned, with what it read."""
        try:
            ((value, error, reads),) = await self.evaluate(
                templates, [name], context, as_text=as_text, tenant=context.namespace
            )
        except RenderError as fatal:  # It has run into a limit, and left no record.
            return Evaluation(None, str(fatal), everything_in(context.observed or {}))
        return Evaluation(value, error, list(map(tuple, reads)))

    async def evaluate_condition(
        self, templates: TemplateSet, name: str, variables: dict[str, Any], *, tenant: str = ""
    ) -> bool | str:
        """Return whether a CEL condition is true, or else why it cannot be evaluated yet."""
        (only,) = await self._run(_Job("answer", templates, [name], variables=variables), tenant)
        answer: Any = only.body
        return answer if isinstance(answer, str) else bool(answer)

    async def evaluate_value(
        self, templates: TemplateSet, name: str, variables: dict[str, Any], *, tenant: str = ""
    ) -> tuple[Any, str]:
        """Return what a CEL expression gives, or else None and what the object lacks."""
        (only,) = await self._run(_Job("cel", templates, [name], variables=variables), tenant)
        answer: Any = only.body
        return answer[0], answer[1]

    async def check(
        self, templates: TemplateSet, names: Sequence[str] | None = None, *, tenant: str = ""
    ) -> list[RenderError]:
        """Return the first error of each file that can be found without values."""
        errors = []
        for name in templates.files if names is None else names:
            try:
                await self._run(_Job("check", templates, [name]), tenant)
            except RenderError as error:
                errors.append(error)
        return errors

    async def uses(self, templates: TemplateSet, name: str, **declared: Iterable[str]) -> list[Use]:
        """Return what a template refers to, in every branch. Raises what `check` would list.

        `declared` has the keys of maps such as `params`, to suggest for a name that is not defined.
        """
        maps: dict[str, Any] = {owner: dict.fromkeys(keys) for owner, keys in declared.items()}
        (only,) = await self._run(_Job("uses", templates, [name], replace(_BLANK, **maps)), "")
        found: Any = only.body
        return [Use(*each) for each in found]

    async def chart(
        self, release: Release, answers: Answers | None = None, *, only_crds: bool = False
    ) -> RenderedChart:
        """Render a Helm chart.

        Without `answers`, `lookup` finds nothing. With them, the result may be a further question
        in place of the objects.
        """
        helm, cluster = find_helm(), await self.capabilities() if self.capabilities else None
        request = {
            "helm": helm,
            "cluster": cluster,
            "release": vars(release),
            "answers": answers,
            "only_crds": only_crds,
        }
        job = _Job("chart", _NO_FILES, [CHART], variables=request)
        replies: list[Any] = [each.body for each in await self._run(job, release.namespace)]
        (is_nondeterministic, question), *objects = replies
        return RenderedChart(
            [Manifest(*each) for each in objects], is_nondeterministic, tuple(question)
        )

    async def _run(self, job: _Job, tenant: str) -> list[Manifest]:
        for _ in range(_ATTEMPTS):
            try:
                async with self._pool.lease(tenant) as worker:
                    outcome = await self._exchange(worker, job)
            except (WorkerGoneError, OSError) as error:
                reason = str(error) or "no answer"
                continue
            if isinstance(outcome, RenderError):
                raise _with_engine_hint(outcome, job.templates)
            return outcome
        raise WorkerError(
            f"The process that renders templates failed {_ATTEMPTS} times in a row ({reason}). "
            "Check that this machine or container has memory and processes to spare."
        )

    async def _exchange(self, worker: Worker, job: _Job) -> list[Manifest] | RenderError:
        """Run a job on a worker. Return an error that it survived; raise one that it did not."""
        cpu_seconds = self._cpu_seconds * (limits.CHART_CPU_FACTOR if job.wanted == "chart" else 1)
        request = {
            "wanted": job.wanted,
            "key": job.templates.key,
            "engine": job.templates.engine,
            "names": list(job.names),
            "context": vars(job.context) if job.context else None,
            "variables": job.variables,
            "cpu_seconds": cpu_seconds,
        }
        worker.send(request)
        manifests: list[Manifest] = []
        for name in job.names:
            try:
                while "needs" in (reply := await worker.receive()):
                    worker.send(
                        {
                            **request,
                            "files": job.templates.files,
                            "jinja": job.templates.jinja,
                            "cel": job.templates.cel,
                            "imports": job.templates.imports,
                        }
                    )
            except WorkerGoneError as gone:
                problems = self._problems_by_signal | {signal.SIGPROF: limits.too_slow(cpu_seconds)}
                if problem := problems.get(gone.signal):
                    raise RenderError(name, None, problem) from None
                raise
            if "error" in reply:
                return RenderError(*reply["error"])
            manifests += (
                Manifest(name, body, "" if index else reply["warning"])
                for index, body in enumerate(reply["objects"])
            )
        return manifests


def _with_engine_hint(error: RenderError, templates: TemplateSet) -> RenderError:
    is_certain = error.template.startswith("(") or error.template.endswith((".j2", ".star"))
    if is_certain or not (templates.guessed and templates.engine == "jinja"):
        return error
    return RenderError(error.template, error.line, f"{error.problem} {_IF_GO}")
