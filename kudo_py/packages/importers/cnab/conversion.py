"""Generates the files of the package that runs a bundle."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kudo_py.api.base import API_VERSION, Json
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, UPDATE
from kudo_py.packages.files.block_yaml import dump_block
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import TEMPLATES, read_text
from kudo_py.packages.importers.cnab.bundle import (
    BUILT_IN,
    INSTALL,
    UNINSTALL,
    UPGRADE,
    Bundle,
    BundleError,
    BundleParameter,
    Credential,
    absolute_path,
    parse_bundle,
)
from kudo_py.packages.importers.cnab.definitions import BundleDefinition, read_definition
from kudo_py.packages.importers.cnab.extensions import (
    is_porter_bundle,
    unsupported_features,
    without_porter_state,
)
from kudo_py.packages.importers.cnab.names import (
    INSTALLATION_ID,
    RECORD,
    REVISION,
    SERVICE_ACCOUNT,
    Names,
)
from kudo_py.packages.importers.cnab.templates import (
    PORTER_ID,
    ActionValue,
    action_template,
    shared_templates,
)

_ARCHIVES = (".tgz", ".tar.gz", ".tar")
_OLDEST_KUBERNETES = "1.27.0"
_SERVICE_ACCOUNT = {
    "name": SERVICE_ACCOUNT,
    "description": "The ServiceAccount of the Jobs that run the bundle.",
    "default": "default",
    "trigger": RECORD,
}


@dataclass(frozen=True)
class ImportedBundle:
    name: str
    files: dict[str, str]
    notes: list[str]
    warnings: list[str]


def import_bundle(path: Path) -> ImportedBundle:
    if path.name.endswith(_ARCHIVES):
        problem = "A thick bundle cannot be imported. Unpack it, and give its bundle.json."
        raise PackageError([Finding(path, 0, problem)])
    text = read_text(path)
    try:
        bundle = parse_bundle(path, text)
        if needs := list(unsupported_features(bundle)):
            raise PackageError(Finding(path, 0, each) for each in needs)
        return _Conversion(without_porter_state(bundle)).result(text)
    except BundleError as error:
        problem = str(error)
    except RecursionError:
        problem = "It nests too deeply to be read. Flatten it."
    raise PackageError([Finding(path, 0, problem)])


@dataclass(frozen=True)
class _Setting:
    """A parameter or a credential, under the package's name for it."""

    name: str
    source: BundleParameter | Credential
    definition: BundleDefinition

    @property
    def is_input(self) -> bool:
        """Whether the value belongs to single runs. A secret does not, since a PlanRun shows it."""
        is_lasting = self.definition.secret or self.definition.read_only
        return not (is_lasting or any(map(self.source.applies_to, BUILT_IN)))

    @property
    def is_required_at_once(self) -> bool:
        is_last_chance = self.is_input or self.definition.read_only
        return self.source.required and (is_last_chance or self.source.applies_to(INSTALL))

    @property
    def default(self) -> Any:
        """The default. An optional immutable parameter needs one, so it gets empty text."""
        is_optional = self.definition.default is None and not self.source.required
        return "" if self.definition.read_only and is_optional else self.definition.default

    def declaration(self) -> Json:
        definition = self.definition
        runs_upgrade = self.source.applies_to(UPGRADE)
        return _without_nones(
            name=self.name,
            description=self.source.description or definition.description or None,
            type=definition.type,
            default=self.default,
            required=None if self.default is not None else self.is_required_at_once,
            **definition.constraints,
            immutable=definition.read_only or None,
            secret=definition.secret or None,
            trigger=None if runs_upgrade or self.is_input else RECORD,
        )

    def value(self, stateless: bool) -> ActionValue:
        is_credential = isinstance(self.source, Credential)
        may_be_unset = self.definition.default is None and not self.is_required_at_once
        is_needed = self.source.required and not (stateless and is_credential)
        return ActionValue(
            "inputs" if self.is_input else "params",
            self.name,
            self.source.destination,
            secret=self.definition.secret,
            writable=is_credential and bool(self.source.destination.path),
            empty_if_unset=may_be_unset and not (is_needed or is_credential),
            must_be_set=may_be_unset and is_needed,
        )


class _Conversion:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._names = names = Names(bundle)
        used = [each.definition for each in (*bundle.parameters.values(), *bundle.outputs.values())]
        self._definitions = {name: read_definition(bundle, name) for name in dict.fromkeys(used)}
        self._settings = [
            *(
                _Setting(names.parameters[name], each, self._definitions[each.definition])
                for name, each in bundle.parameters.items()
            ),
            *(
                _Setting(names.credentials[name], each, BundleDefinition(secret=True))
                for name, each in bundle.credentials.items()
            ),
        ]

    def result(self, text: str) -> ImportedBundle:
        templates = shared_templates(self._bundle, text)
        for name, action in self._bundle.every_action.items():
            values = [each.value(action.stateless) for each in self._settings_of(name)]
            template = action_template(name, action.modifies, values)
            templates[f"{self._names.actions[name]}.yaml"] = template
        files = {
            "operator.yaml": "\n".join(map(dump_block, self._operator())),
            "params.yaml": dump_block(
                {"apiVersion": API_VERSION, "parameters": self._parameters()}
            ),
            **{f"{TEMPLATES}/{name}": each for name, each in templates.items()},
        }
        return ImportedBundle(
            self._names.package, files, self._names.changes(), list(self._warnings())
        )

    def _settings_of(self, action: str) -> list[_Setting]:
        return [each for each in self._settings if each.source.applies_to(action)]

    def _is_used(self, setting: _Setting) -> bool:
        return any(map(setting.source.applies_to, self._bundle.every_action))

    def _parameters(self) -> list[Json]:
        lasting = (each for each in self._settings if self._is_used(each) and not each.is_input)
        return [*(each.declaration() for each in lasting), _SERVICE_ACCOUNT]

    def _warnings(self) -> Iterator[str]:
        for each in self._settings:
            unused = [] if self._is_used(each) else ["applies to no action, so it is left out."]
            for problem in unused or sorted(each.definition.unchecked):
                yield f'Parameter "{each.name}" {problem}'

    def _operator(self) -> Iterator[Json]:
        """Yield the sections of operator.yaml."""
        bundle = self._bundle
        yield _without_nones(
            apiVersion=API_VERSION,
            name=self._names.package,
            operatorVersion=bundle.version,
            kubernetesVersion=_OLDEST_KUBERNETES,
            templateEngine="jinja",
            description=bundle.description or None,
            maintainers=[each.to_json() for each in bundle.maintainers] or None,
        )
        yield {"outputs": list(self._outputs())}
        record = {"name": RECORD, "kind": "Dummy", "spec": {"done": True}}
        yield {"tasks": [*map(self._task, bundle.every_action), record]}
        yield {"plans": self._plans()}

    def _outputs(self) -> Iterator[Json]:
        yield {"name": REVISION, "description": "The CNAB_REVISION of the last modifying action."}
        if is_porter_bundle(self._bundle):
            yield {"name": INSTALLATION_ID, "description": "The PORTER_INSTALLATION_ID."}
        for name, each in self._bundle.outputs.items():
            description = each.description or self._definitions[each.definition].description
            yield _without_nones(name=self._names.outputs[name], description=description or None)

    def _task(self, action: str) -> Json:
        name, modifies = self._names.actions[action], self._bundle.every_action[action].modifies
        outputs = [{"name": REVISION, "value": "{{ run_id }}"}] if modifies else []
        if is_porter_bundle(self._bundle):
            outputs.append({"name": INSTALLATION_ID, "value": f"{{{{ {PORTER_ID} }}}}"})
        outputs += self._files(action) if action != UNINSTALL else ()  # No Instance is left.
        spec = _without_nones(resources=[f"{name}.yaml"], outputs=outputs or None)
        return {"name": name, "kind": "Apply", "spec": spec}

    def _files(self, action: str) -> Iterator[Json]:
        for name, output in self._bundle.outputs.items():
            definition = self._definitions[output.definition]
            # An action such as `status` seldom writes what does not name it, and must not reset it.
            resets = action in (*BUILT_IN, *output.apply_to)
            if output.applies_to(action):
                yield _without_nones(
                    name=self._names.outputs[name],
                    file=absolute_path(output.path),
                    type=None if definition.type == "string" else definition.type,
                    default=definition.default if resets else None,
                    secret=definition.secret or None,
                )

    def _plans(self) -> Json:
        first, again = _step(INSTALL, "previous is none"), _step(UPGRADE, "previous is not none")
        plans = {
            DEPLOY: _plan("Runs install until it has succeeded, and then upgrade.", first, again),
            UPDATE: _plan("Runs upgrade, for a change of parameters.", _step(UPGRADE)),
            UPGRADE: _plan("Runs upgrade, for another version of the bundle.", _step(UPGRADE)),
            CLEANUP: _plan("Runs uninstall.", _step(UNINSTALL)),
            RECORD: _plan(
                "Runs nothing, for a parameter that upgrade does not get.", _step(RECORD)
            ),
        }
        for action, declared in self._bundle.actions.items():
            name = self._names.actions[action]
            inputs = [each.declaration() for each in self._settings_of(action) if each.is_input]
            plans[name] = _plan(
                declared.description or f"Runs {action}.", _step(name), inputs=inputs
            )
        return plans


def _plan(description: str, *steps: Json, inputs: list[Json] | None = None) -> Json:
    phases = [{"name": "bundle", "steps": list(steps)}]
    return _without_nones(description=description, inputs=inputs or None, phases=phases)


def _step(task: str, when: str | None = None) -> Json:
    return _without_nones(name=task, tasks=[task], when=when)


def _without_nones(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value is not None}
