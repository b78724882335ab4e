"""Generates the files of the package that wraps a chart."""

import re
from dataclasses import dataclass

from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.charts.lookups import OFFLINE
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, UPDATE, UPGRADE
from kudo_py.packages.files.block_yaml import dump_block
from kudo_py.packages.importers.helm.parameters import parameters_for
from kudo_py.packages.versions import parse_version
from kudo_py.render.helm.files import ChartError, Files, flattened, map_in, text_of

_UPGRADE = (helm_hooks.CRDS, "pre-upgrade", helm_hooks.RESOURCES, "post-upgrade")
_PLANS = {
    DEPLOY: (
        "helm install",
        (helm_hooks.CRDS, "pre-install", helm_hooks.RESOURCES, "post-install"),
    ),
    UPDATE: ("helm upgrade, with other values", _UPGRADE),
    UPGRADE: ("helm upgrade, to another version", _UPGRADE),
    CLEANUP: ("helm uninstall", (helm_hooks.PRE_DELETE, helm_hooks.DELETE, helm_hooks.POST_DELETE)),
    helm_hooks.TEST: ("helm test", (helm_hooks.TEST,)),
}
_ANY_KUBERNETES = "1.0.0"
_LOOKUP = re.compile(r"""\{\{[^{}]{0,500}?(?<![\w.$"])lookup\s+["($.]""")
_PARAMS_HEADING = "# The defaults are those of the chart's values.yaml.\n"


@dataclass(frozen=True)
class ImportedChart:
    name: str
    files: dict[str, bytes]
    lookups: list[str]
    """The templates that call `lookup`."""


def import_chart(chart: Files, archive: bytes | None) -> ImportedChart:
    """Return the package's files. `archive` is the chart's original archive, if it had one."""
    about = map_in(chart, "Chart.yaml", keep_spelling=True)
    if about.get("type") == "library":
        raise ChartError("is a library, which has nothing to install. Import one that uses it.")
    if missing := next((key for key in ("name", "version") if not about.get(key)), None):
        raise ChartError(f"has no `{missing}` in its Chart.yaml. Add one.")
    name = re.sub("[^-.a-z0-9]", "-", str(about["name"]).lower()).strip("-.")
    if not is_valid_name(name):
        raise ChartError(f"has the `name` {shown(about['name'])} in its Chart.yaml. {NAME_RULE}")
    if parse_version(str(about["version"])) is None:
        raise ChartError(
            f"has the `version` {shown(about['version'])} in its Chart.yaml. "
            "Give a semantic version, such as 1.2.0."
        )
    place = "chart.tgz" if archive else "chart"
    inside = {f"{place}/{path}": content for path, content in chart.items()}
    params = {"apiVersion": API_VERSION, "parameters": parameters_for(chart)}
    files = {
        "operator.yaml": dump_block(_operator(name, about, place)).encode(),
        "params.yaml": (_PARAMS_HEADING + dump_block(params)).encode(),
        **({place: archive} if archive else inside),
    }
    whole = flattened(chart)
    templates = (path for path in whole if "templates/" in path and not path.endswith("NOTES.txt"))
    lookups = [path.replace(".tgz.d/", "/") for path in templates if _calls_lookup(whole, path)]
    return ImportedChart(name, files, sorted(lookups))


def _calls_lookup(chart: Files, path: str) -> bool:
    return _LOOKUP.search(text_of(chart, path)) is not None


def _operator(name: str, about: Json, place: str) -> Json:
    def text(key: str) -> str:
        return str(about.get(key) or "")

    # Helm itself holds the cluster to the whole range.
    lowest = re.fullmatch(r">= *v?(\d+\.\d+\.\d+)[^|]*", text("kubeVersion"))
    parts = dict.fromkeys(part for _, parts in _PLANS.values() for part in parts)
    fields = {
        "apiVersion": API_VERSION,
        "name": name,
        "operatorVersion": text("version"),
        "appVersion": text("appVersion") if parse_version(text("appVersion")) else "",
        "kubernetesVersion": lowest[1] if lowest else _ANY_KUBERNETES,
        "description": text("description"),
        "url": text("home"),
        "templateEngine": "jinja",
        "chart": place,
        "tasks": [{"name": part, "kind": "Helm", "spec": {"part": part}} for part in parts],
        "plans": {plan: _plan(command, parts) for plan, (command, parts) in _PLANS.items()},
    }
    return {key: value for key, value in fields.items() if value}


def _plan(command: str, parts: tuple[str, ...]) -> Json:
    steps = [{"name": part, "tasks": [part]} for part in parts]
    return {"description": f"As {command}.", "phases": [{"name": "chart", "steps": steps}]}


def is_missing_value_error(chart: Files, problem: str) -> bool:
    """Return whether helm's error comes from the schema or `required`, and not a broken chart."""
    if OFFLINE in problem:
        return True
    if not (said := re.match(r"execution error at \(.*?\): (.{1,30})", problem)):
        return helm_hooks.may_want_values(problem)
    start = re.escape(re.split(r"""[^\w .,-]""", said[1])[0])
    call = re.compile(rf"""\brequired\s+(\(|["`]\s*{start})""")
    whole = flattened(chart)
    return any(call.search(text_of(whole, path)) for path in whole)
