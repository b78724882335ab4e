"""Builds the package, the Instance and the secret values that would replace a Helm release."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from kudo_py.api import well_known
from kudo_py.api.base import Metadata, Reference
from kudo_py.api.instance import Instance, InstanceSpec
from kudo_py.api.parameters import ParameterSource, SecretKeyRef
from kudo_py.cli.arguments import options
from kudo_py.cli.commands.adopt.release import StoredRelease
from kudo_py.engine.adoption import records
from kudo_py.engine.adoption.origin import values_secret
from kudo_py.engine.adoption.values import Exposure, as_text
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import INTEGERS
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.public_text import public_text
from kudo_py.errors import KudoError, listing
from kudo_py.packages import LoadedPackage
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.files.download import without_password
from kudo_py.packages.importers.helm import stored_release
from kudo_py.packages.importers.helm.pulling import pull_chart
from kudo_py.packages.values.chart_flags import with_nulls_in_text
from kudo_py.render.helm.files import ChartError, Files, flattened, map_in, text_of


@dataclass(frozen=True)
class AdoptionDraft:
    """What an adoption would create. None of it is in the cluster yet."""

    package: LoadedPackage
    instance: Instance
    desired: DesiredState
    secret_values: dict[str, str]
    """The secret values as text, by the name of the parameter."""
    redactor: Redactor


def load_chart(release: StoredRelease, given: str | None, repo: str | None, helm: str) -> Files:
    """Return the chart that the user gives, or else the one that the release stores."""
    name, version = (dig(release.stored, ("chart", "metadata", key)) for key in ("name", "version"))
    if given is None:
        if subcharts := stored_release.subchart_names(release.stored):
            raise KudoError(
                f'Release "{release.name}" uses the subchart {listing(subcharts, 5)}, and Helm '
                f"stores none. Give the whole chart, {name} {version}, with --chart."
            )
        return stored_release.rebuild_chart(release.stored)
    source: AbstractContextManager[Path] = nullcontext(Path(given).resolve())
    if repo or not (Path(given).exists() or given.startswith((".", "/"))):
        flags = [f"--version={version}", *([f"--repo={repo}"] if repo else [])]
        source = pull_chart(helm, given, flags, options.request_timeout())
    try:
        with source as path:
            chart = read_chart(path, within=path)
        about = map_in(chart, "Chart.yaml", keep_spelling=True)
    except ChartError as error:
        raise KudoError(f"The chart {without_password(given)} {error}") from None
    if (about.get("name"), str(about.get("version"))) != (name, version):
        raise KudoError(
            f"--chart is {about.get('name')} {about.get('version')}, and the release is of {name} "
            f"{version}. Adopt it with that one, and then use `kudo upgrade`."
        )
    return chart


def build_draft(
    release: StoredRelease, chart: Files, namespace: str, account: str
) -> AdoptionDraft:
    values = release.stored.get("config") or {}
    try:
        package = stored_release.build_package(chart, values)
    except ChartError as error:
        raise KudoError(f'The chart of release "{release.name}" {error}') from None
    parsed_version = package.parsed_version(namespace)
    parameters = stored_release.release_parameters(parsed_version, values)

    manifest = records.objects_in(release.stored.get("manifest") or "")
    objects, whole = [*manifest, *records.hooks_in(release.stored)], flattened(chart)
    exposure = Exposure(objects, (text_of(whole, name) for name in whole))
    secret = {
        name: value
        for name, value in parameters.items()
        if exposure.is_secret(
            "password" if parsed_version.settable[name].is_secret else name, value
        )
    }
    if integers := list(exposure.integers_in(values)):
        parameters[INTEGERS] = integers
    public = {name: value for name, value in parameters.items() if name not in secret}
    spec = InstanceSpec(
        operator_version=Reference(name=parsed_version.name),
        parameters=with_nulls_in_text(parsed_version, public),
        parameters_from=tuple(_parameter_source(release, name) for name in secret),
        service_account_name=account,
    )
    labels = {well_known.OPERATOR: parsed_version.spec.operator.name}
    metadata = Metadata(name=release.name, namespace=namespace, labels=labels)
    redactor = Redactor(
        secret.values(), lambda: public_text(metadata, parsed_version, spec.parameters, ())
    )
    names = {str(dig(each, ("metadata", "name"))) for each in objects}
    origin = release.origin.replace(
        public_names=tuple(sorted(filter(redactor.holds_secret, names)))
    )
    annotations = {well_known.HELM_RELEASE: canonical(origin.to_json())}
    instance = Instance(metadata=metadata.replace(annotations=annotations), spec=spec)

    texts = {name: as_text(value) for name, value in secret.items()}
    read = {
        name: external_values.from_secret(parsed_version.settable[name], texts[name])
        for name in texts
    }
    desired = resolve(instance, parsed_version, external_values.ExternalValues(read))
    if isinstance(desired, Blocker):
        raise KudoError(f"The release's values do not fit an Instance. {desired.message}")
    return AdoptionDraft(package, instance, desired, texts, redactor)


def _parameter_source(release: StoredRelease, name: str) -> ParameterSource:
    key = SecretKeyRef(name=values_secret(release.name), key=external_values.retained_key(name))
    return ParameterSource(name=name, secret_key_ref=key)
