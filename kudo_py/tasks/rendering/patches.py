"""Applies an OperatorVersion's patches to the objects of one step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from kudo_py.api.operator_version import Patch
from kudo_py.engine.objects.strategic_merge import PatchError, patched
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.render import Manifest, RenderError


class _Step(Protocol):
    async def document(self, template: str) -> Any: ...

    async def evaluate(self, paths: Sequence[Path], *, as_text: bool) -> list[Any]: ...


@dataclass
class Patcher:
    """Applies patches, and records what happened so that the CLI can verify them."""

    patches: Sequence[Patch]
    offered: set[tuple[str, str]] = field(default_factory=set)
    """The kind and the name of each object that it was given."""
    matched: set[int] = field(default_factory=set)
    """The index of each patch that had a target."""
    failures: list[RenderError] = field(default_factory=list)
    misfits: dict[str, str] = field(default_factory=dict)
    """The problem of each patch that was rendered and could not be merged, by template."""

    async def applied(self, manifests: list[Manifest], step: _Step) -> list[Manifest]:
        """Return the patched objects. Try every patch, and then raise the first failure."""
        if not self.patches:
            return manifests
        self.offered |= set(map(_identity, manifests))
        earlier = len(self.failures)
        for index in range(len(self.patches)):
            try:
                manifests = await self._apply(index, manifests, step)
            except RenderError as error:
                self.matched.add(index)  # If its target's name is at fault, report only that.
                self.failures.append(error)
        if self.failures[earlier:]:
            raise self.failures[earlier]
        return manifests

    async def _apply(self, index: int, manifests: list[Manifest], step: _Step) -> list[Manifest]:
        """Apply one patch. It is rendered only in a step that has its target, with that context."""
        patch = self.patches[index]
        targets = {each for each in map(_identity, manifests) if each[0] == patch.target.kind}
        if targets and patch.target.name:
            (name,) = await step.evaluate([inline.patch_target_path(index)], as_text=True)
            targets &= {(patch.target.kind, name)}
        if not targets:
            return manifests
        self.matched.add(index)
        if (change := await step.document(patch.template)) is None:
            return manifests
        results = (
            self._changed(each, change, patch.template) if _identity(each) in targets else each
            for each in manifests
        )
        return list(filter(None, results))

    def _changed(self, manifest: Manifest, change: Any, template: str) -> Manifest | None:
        try:
            body = patched(manifest.body, change)
        except PatchError as error:
            kind, name = _identity(manifest)
            problem = self.misfits[template] = f'cannot patch {kind} "{name}": {error}'
            raise RenderError(template, None, problem) from None
        return None if body is None else replace(manifest, body=body)


def _identity(manifest: Manifest) -> tuple[str, str]:
    return manifest.body["kind"], manifest.body["metadata"]["name"]
