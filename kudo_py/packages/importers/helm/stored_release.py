"""Builds the package and the parameters for a release that Helm has stored."""

import base64
import re
from pathlib import Path

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.parameters.chart_values import EXTRA_VALUES, NULL, dotted
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.files.archive import ArchivedFolder
from kudo_py.packages.importers.helm.conversion import import_chart
from kudo_py.packages.package import LoadedPackage, load_package
from kudo_py.packages.values.chart_flags import extract_secrets
from kudo_py.render.helm.files import Files

_FROM_SUBCHART = re.compile(r"^# Source: [^/\n]+/charts/([^/\n]+)/", re.M)
_DEPENDENCY_FILES = ("requirements.yaml", "requirements.lock")


def subchart_names(release: Json) -> list[str]:
    """Return the names of the subcharts in use. Helm lists no others, and stores none."""
    listed = maps_in(dig(release, ("chart", "metadata", "dependencies")))
    sources = _FROM_SUBCHART.findall(str(release.get("manifest")))
    return sorted({*(str(each.get("name")) for each in listed), *sources})


def rebuild_chart(release: Json) -> Files:
    """Rebuild the chart's files. The comments in values.yaml are lost."""
    chart = release["chart"]
    entries = [*maps_in(chart.get("templates")), *maps_in(chart.get("files"))]
    files = {
        each["name"]: base64.b64decode(each.get("data") or "")
        for each in entries
        if each["name"] not in _DEPENDENCY_FILES
    }
    files["Chart.yaml"] = kyaml.dump(chart["metadata"]).encode()
    files["values.yaml"] = kyaml.dump(chart.get("values") or {}).encode()
    if schema := chart.get("schema"):
        files["values.schema.json"] = base64.b64decode(schema)
    return files


def build_package(chart: Files, values: Json) -> LoadedPackage:
    """Import the chart. A parameter gets no type that its value in the release lacks."""
    files = import_chart(chart, None).files
    params = kyaml.load(files["params.yaml"].decode(), source="params.yaml")
    for each in params["parameters"]:
        try:
            declared = Parameter(value_type=each.get("type", ""), chart_value=each["chartValue"])
            typed_value(declared, values.get(each["name"]))
        except BadValueError:
            each.pop("type", None)
    files["params.yaml"] = kyaml.dump(params).encode()
    root = Path("release")
    return load_package(ArchivedFolder(root, root, {root / key: files[key] for key in files}))


def release_parameters(parsed_version: ParsedVersion, values: Json) -> Json:
    """Return the parameters for a release's values, with each declared password in its own."""
    by_key = {each.chart_value: each for each in parsed_version.spec.parameters}
    parameters: Json = {EXTRA_VALUES: {}}
    for key, value in values.items():
        if (parameter := by_key.get(dotted([key]))) is None:
            parameters[EXTRA_VALUES][key] = value
        elif value is not None or parameter.default is not None:
            parameters[parameter.name] = NULL if value is None else value
    apart = extract_secrets(parsed_version, parameters, set(parameters))
    return {name: value for name, value in apart.items() if value != {}}
