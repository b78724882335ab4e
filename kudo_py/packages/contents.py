"""What a package's files say, with the mistakes in them listed and not raised."""

from dataclasses import dataclass
from functools import cached_property

from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.chart import with_chart
from kudo_py.packages.files.document import Document
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import MAX_BYTES, TOO_LARGE, Folder
from kudo_py.packages.flavours.flattening import flattened
from kudo_py.packages.flavours.insertion import only_at_install
from kudo_py.packages.flavours.lineage import Lineage
from kudo_py.packages.loading import review
from kudo_py.packages.loading.layer import read_layers
from kudo_py.packages.loading.resources import operator_version_of
from kudo_py.packages.loading.schema import OperatorFile, ParamsFile
from kudo_py.packages.loading.templates import Templates


@dataclass(frozen=True)
class Contents:
    lineage: Lineage
    operator: Document[OperatorFile]
    params: Document[ParamsFile]
    templates: Templates
    version: OperatorVersion
    parsed_version: ParsedVersion
    mistakes: list[Finding]
    flaws: list[Finding]
    """Errors to `verify`, and warnings to `install`, since KUDO installs a package with them."""
    doubts: list[Finding]

    @property
    def folder(self) -> Folder:
        return self.lineage.folder

    @cached_property
    def fields(self) -> dict[str, Finding]:
        """Where each expression of operator.yaml stands, by its name among the templates."""
        return {
            each.name: self.operator.source.finding(each.path, f"In {each.name.strip('()')}")
            for each in inline.of(self.parsed_version.spec)
        }


def read_contents(folder: Folder) -> Contents:
    """Raises a `PackageError` only for what keeps the rest from being judged."""
    lineage = Lineage(folder, tuple(read_layers(folder)))
    flat = flattened(lineage.layers)
    operator, params, templates = flat.operator, flat.params, flat.templates
    version = operator_version_of(
        operator.content, params.content, templates.texts, templates.engine
    )
    jinja = tuple(sorted(lineage.jinja_on_go(version.spec, operator.source)))
    version = version.replace(
        spec=version.spec.replace(jinja_templates=jinja, base_name=lineage.go_name)
    )
    if operator.content.chart:
        version = with_chart(version, lineage, operator)
    manifest = version.manifest()
    if len(canonical(manifest)) > MAX_BYTES:
        raise PackageError([Finding(folder.root, 0, f"The package {TOO_LARGE}")])
    parsed_version = ParsedVersion(manifest, engine_is_guessed=not operator.content.template_engine)
    mistakes = [
        *review.mistakes(operator, params, parsed_version),
        *templates.mistakes,
        *flat.mistakes,
    ]
    stale = (each for at in lineage.layers for each in only_at_install(at.operator, parsed_version))
    flaws = list(review.flaws(operator, params, parsed_version))
    doubts = sorted([*review.doubts(operator, params, parsed_version), *templates.doubts, *stale])
    return Contents(
        lineage, operator, params, templates, version, parsed_version, mistakes, flaws, doubts
    )
