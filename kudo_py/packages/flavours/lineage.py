"""Tells which layer each part of a flattened package came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.spec import inline
from kudo_py.packages.files.document import SourceFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.loading.layer import Layer
from kudo_py.tasks.registry import KINDS


@dataclass(frozen=True)
class Lineage:
    """A package's folder and its layers."""

    folder: Folder
    layers: tuple[Layer, ...] = ()
    """The layers, with the deepest base first and the package's own last."""

    def template_path(self, name: str) -> Path:
        layer = self._layer_with(name)
        return (layer.folder if layer else self.folder).template_path(name)

    def folder_of_task(self, name: str) -> Folder:
        """Return the folder that declares the task, from which its relative paths start."""
        for layer in reversed(self.layers):
            if any(task.name == name for task in layer.operator.content.tasks):
                return layer.folder
        return self.folder

    def is_inherited(self, finding: Finding) -> bool:
        layer = self._layer_at(finding.file)
        return layer is not None and layer is not self.layers[-1]

    def attributed(self, findings: Iterable[Finding]) -> list[Finding]:
        """Add the base's name to findings in a base, whose path may be an archive's or bundled."""
        return [
            replace(each, message=f"{each.message} (In the base {layer.release}.)")
            if self.is_inherited(each) and (layer := self._layer_at(each.file))
            else each
            for each in findings
        ]

    def jinja_on_go(self, spec: OperatorVersionSpec, operator: SourceFile) -> Iterator[str]:
        """Yield the files and fields that are Jinja although the deepest base is Go."""
        if len(self.layers) == 1 or self.layers[0].templates.engine != "go":
            return
        layers = {name: self._layer_with(name) for name in spec.templates}
        for each in inline.all_fields(spec, KINDS):
            layers[each.name] = self._layer_at(operator.finding(each.path, "").file)
        yield from (name for name, at in layers.items() if at and at.templates.engine == "jinja")

    def _layer_with(self, template: str) -> Layer | None:
        return next((each for each in self.layers[::-1] if template in each.templates.texts), None)

    def _layer_at(self, file: Path) -> Layer | None:
        around = (each for each in self.layers if file.is_relative_to(each.folder.root))
        return max(around, key=lambda each: len(each.folder.root.parts), default=None)
