"""Renders a chart, and answers its `lookup` calls by reading the cluster."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.trees import differing
from kudo_py.engine.charts.lookups import (
    Query,
    secret_values,
    secrets_contained_in,
    with_other_secrets,
)
from kudo_py.engine.charts.random_values import is_secret
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.kube import ApiError
from kudo_py.render import Manifest, RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.limits import LOOKUP_BYTES, LOOKUPS, MIB
from kudo_py.render.model import Answers, RenderedChart

View = Callable[[Json], Json]
"""Returns what the chart is shown of an object that was found. An empty result hides it."""


class ChartLookups:
    """Reads each object once, so that all of its renderings see the same cluster."""

    def __init__(
        self,
        render: Callable[[Answers], Awaitable[RenderedChart]],
        read: Callable[[Query], Awaitable[Json]],
    ) -> None:
        self._render = render
        self._read = read
        self._found: dict[tuple[str, ...], Json] = {}
        self._size = 0

    @property
    def found(self) -> list[Json]:
        """The objects that have been found, alone or in a list."""
        return [
            body
            for question, found in self._found.items()
            for body in ([found] if question[-1] else found.get("items", ()))
            if body
        ]

    async def objects(self, view: View | None = None) -> list[Manifest]:
        """Render the chart repeatedly, until all of its lookups are answered."""
        while True:
            answers = [(key, _filtered(key, each, view)) for key, each in self._found.items()]
            try:
                rendered = await self._render(answers)
            except RenderError as error:
                problem = Redactor(secret_values(self.found)).redact(error.problem)
                raise RenderError(CHART, None, problem) from None
            if not rendered.question:
                return rendered.objects
            await self.answer(rendered.question)

    async def answer(self, question: tuple[str, ...]) -> None:
        """Read what one `lookup` call asks for, and keep it for the next rendering."""
        if len(self._found) >= LOOKUPS or question in self._found:
            problem = f"it makes more than the limit of {LOOKUPS} different lookups."
            raise RenderError(CHART, None, f"{problem} One that lists a kind counts as one.")
        if len(question) == 1:  # A text for `tpl`, which the renderer only needs to be told of.
            self._found[question] = {}
            return
        query = Query(*question)
        try:
            found = await self._read(query)
        except ApiError as error:
            if error.invalid:
                raise RenderError(CHART, None, f"`{query}` is refused: {error}") from None
            message = f"The chart's `{query}` failed: {error}"
            raise ApiError(error.code, message, retry_after=error.retry_after) from None
        self._size += len(canonical(found))
        if self._size > LOOKUP_BYTES:
            problem = f"with `{query}` its lookups find more than {LOOKUP_BYTES // MIB} MiB."
            raise RenderError(CHART, None, f"{problem} Give it values with which it needs less.")
        self._found[question] = found

    async def with_secrets_marked(self, objects: list[Manifest]) -> list[Manifest]:
        """Find the fields that depend on a Secret, by rendering again with other values in it."""
        if not (values := secret_values(self.found)):
            return objects
        decoys = {_identity(each.body): each.body for each in await self._decoys()}
        marked = []
        for manifest in objects:
            body, decoy = manifest.body, decoys.get(_identity(manifest.body))
            if decoys and not decoy and secrets_contained_in(body["metadata"]["name"], values):
                problem = f"a {body['kind']} is named after the value of a Secret that it looks up"
                advice = "Names are shown in status, so name it after something else."
                raise RenderError(CHART, None, f"{problem}. {advice}")
            paths = sorted(set(differing(body, decoy)))
            held = secrets_contained_in(body, values) if paths else []
            marked.append(replace(manifest, secret_paths=paths, secrets=held))
        return marked

    async def _decoys(self) -> list[Manifest]:
        """Render with other values in the Secrets or, if the chart fails on those, without them."""
        for view in (with_other_secrets, hiding(is_secret)):
            with suppress(RenderError, ApiError):
                return await self.objects(view)
        return []


def hiding(is_hidden: Callable[[Json], bool]) -> View:
    return lambda body: {} if is_hidden(body) else body


def _identity(body: Json) -> tuple[str, str, str]:
    return body["kind"], str(body["metadata"].get("namespace")), body["metadata"]["name"]


def _filtered(question: tuple[str, ...], found: Json, view: View | None) -> Json:
    if not (view and found):
        return found
    if question[-1]:
        return view(found)
    return found | {"items": list(filter(None, map(view, found["items"])))}
