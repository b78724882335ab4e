"""The package, the Instance and the Secret's values that would stand for a release."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from kudo_py.api import marks
from kudo_py.api.base import Metadata, Reference
from kudo_py.api.instance import Instance, InstanceSpec, ParameterSource, SecretKeyRef
from kudo_py.cli import options
from kudo_py.cli.adopt.release import Release
from kudo_py.engine import supply
from kudo_py.engine.adoption import records
from kudo_py.engine.adoption.origin import values_secret
from kudo_py.engine.adoption.values import Exposure, as_text
from kudo_py.engine.canonical import canonical
from kudo_py.engine.chart_values import INTEGERS
from kudo_py.engine.public_text import public_text
from kudo_py.engine.redaction import Redactor
from kudo_py.engine.target import Obstacle, Target, resolve
from kudo_py.engine.trees import dig
from kudo_py.errors import KudoError, listing
from kudo_py.packages import Package
from kudo_py.packages.download import without_password
from kudo_py.packages.helm import stored
from kudo_py.packages.helm.flags import with_nulls_in_text
from kudo_py.packages.helm.folder import read_chart
from kudo_py.packages.helm.pulling import pulled
from kudo_py.render.helm.files import ChartError, Files, flattened, map_in, text_of


@dataclass(frozen=True)
class Draft:
    package: Package
    instance: Instance
    target: Target
    secret_values: dict[str, str]
    """By the name of the parameter."""
    redactor: Redactor


def chart_for(release: Release, given: str | None, repo: str | None, helm: str) -> Files:
    """Return the chart that the user gives, or else the one that the release stores."""
    name, version = (dig(release.stored, ("chart", "metadata", key)) for key in ("name", "version"))
    if given is None:
        if subcharts := stored.subcharts_of(release.stored):
            raise KudoError(
                f'Release "{release.name}" uses the subchart {listing(subcharts, 5)}, and Helm '
                f"stores none. Give the whole chart, {name} {version}, with --chart."
            )
        return stored.chart_of(release.stored)
    source: AbstractContextManager[Path] = nullcontext(Path(given).resolve())
    if repo or not (Path(given).exists() or given.startswith((".", "/"))):
        flags = [f"--version={version}", *([f"--repo={repo}"] if repo else [])]
        source = pulled(helm, given, flags, options.request_timeout())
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


def draft_for(release: Release, chart: Files, namespace: str, account: str) -> Draft:
    values = release.stored.get("config") or {}
    try:
        package = stored.package_of(chart, values)
    except ChartError as error:
        raise KudoError(f'The chart of release "{release.name}" {error}') from None
    blueprint = package.blueprint(namespace)
    parameters = stored.parameters_of(blueprint, values)

    manifest = records.objects_in(release.stored.get("manifest") or "")
    objects, whole = [*manifest, *records.hooks_in(release.stored)], flattened(chart)
    exposure = Exposure(objects, (text_of(whole, name) for name in whole))
    secret = {
        name: value
        for name, value in parameters.items()
        if exposure.is_secret("password" if blueprint.settable[name].is_secret else name, value)
    }
    if integers := list(exposure.integers_in(values)):
        parameters[INTEGERS] = integers
    public = {name: value for name, value in parameters.items() if name not in secret}
    spec = InstanceSpec(
        operator_version=Reference(name=blueprint.name),
        parameters=with_nulls_in_text(blueprint, public),
        parameters_from=tuple(_source(release, name) for name in secret),
        service_account_name=account,
    )
    labels = {marks.OPERATOR: blueprint.spec.operator.name}
    metadata = Metadata(name=release.name, namespace=namespace, labels=labels)
    redactor = Redactor(
        secret.values(), lambda: public_text(metadata, blueprint, spec.parameters, ())
    )
    names = {str(dig(each, ("metadata", "name"))) for each in objects}
    origin = release.origin.but(public_names=tuple(sorted(filter(redactor.holds_secret, names))))
    notes = {marks.HELM_RELEASE: canonical(origin.to_json())}
    instance = Instance(metadata=metadata.but(annotations=notes), spec=spec)

    texts = {name: as_text(value) for name, value in secret.items()}
    read = {name: supply.from_secret(blueprint.settable[name], texts[name]) for name in texts}
    target = resolve(instance, blueprint, supply.Supply(read))
    if isinstance(target, Obstacle):
        raise KudoError(f"The release's values do not fit an Instance. {target.message}")
    return Draft(package, instance, target, texts, redactor)


def _source(release: Release, name: str) -> ParameterSource:
    key = SecretKeyRef(name=values_secret(release.name), key=supply.kept_key(name))
    return ParameterSource(name=name, secret_key_ref=key)
