"""An OperatorVersion's patches, applied to what one step renders."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from kudo_py.api.operator_version import Patch
from kudo_py.engine import inline
from kudo_py.engine.strategic_merge import PatchError, patched
from kudo_py.render import Manifest, RenderError


class _Step(Protocol):
    async def document(self, template: str) -> Any: ...

    async def evaluate(self, paths: Sequence[inline.Path], *, as_text: bool) -> list[Any]: ...


class Patcher:
    """A patch is rendered only in a step that has its target, and so may read what that has."""

    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = patches
        self.matched: set[int] = set()
        """The index of each patch that has met its target."""

    async def applied(self, manifests: list[Manifest], step: _Step) -> list[Manifest]:
        for index, patch in enumerate(self._patches):
            targets = [each for each in manifests if each.body["kind"] == patch.target.kind]
            if targets and patch.target.name:
                (name,) = await step.evaluate([inline.patch_target_path(index)], as_text=True)
                targets = [each for each in targets if each.body["metadata"]["name"] == name]
            if not targets:
                continue
            self.matched.add(index)
            if (change := await step.document(patch.template)) is not None:
                results = (
                    _changed(each, change, patch.template) if each in targets else each
                    for each in manifests
                )
                manifests = list(filter(None, results))
        return manifests


def _changed(manifest: Manifest, change: Any, template: str) -> Manifest | None:
    try:
        body = patched(manifest.body, change)
    except PatchError as error:
        subject = f'{manifest.body["kind"]} "{manifest.body["metadata"]["name"]}"'
        raise RenderError(template, None, f"cannot patch {subject}: {error}") from None
    return None if body is None else replace(manifest, body=body)
