"""The text of a manual's sections."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import starmap

from kudo_py import kyaml
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.engine.manual.automation import SUMMARIES
from kudo_py.engine.manual.entries import kinds_made, parameter_entries, plan_entries
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import listing

_WIDTH = 80
_FLAGS = ("required", "immutable", "secret")
_VALUES = {"default": "default", "minimum": "at least", "maximum": "at most", "pattern": "matching"}


def constants(parsed_version: ParsedVersion) -> str:
    """Return the section on what the package has decided, and no parameter changes."""
    spec = parsed_version.spec
    facts = {
        "Operator": f"{spec.operator.name} {spec.version}".strip(),
        "Application version": spec.app_version,
        "OperatorVersion": f"{parsed_version.name}, in the namespace {parsed_version.namespace}",
        "Kinds in its templates": ", ".join(sorted(kinds_made(parsed_version))),
    }
    outputs = (item(each.name, each.description) for each in spec.outputs)
    return paragraphs(
        "\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact),
        titled("Outputs, in status.outputs", outputs),
    )


def usage(parsed_version: ParsedVersion, kind: str) -> str:
    """Return the section on how to use objects of this kind: Instance, or the package's own."""
    parameters = parameter_entries(parsed_version)
    place = "spec.parameters" if kind == Instance.KIND else "spec"
    return paragraphs(
        parsed_version.spec.usage,
        titled("The least that you write", [_example(parsed_version, kind, parameters)]),
        titled(f"Parameters, in {place}", map(described, parameters)),
        titled("Plans", map(_plan, plan_entries(parsed_version))),
        *(
            titled(title.capitalize(), starmap(item, summaries(parsed_version.spec)))
            for title, summaries in SUMMARIES.items()
        ),
    )


def described(entry: Json) -> str:
    """Return the description of a parameter, an input or a field."""
    return item(f"{entry['name']} ({', '.join(_traits(entry))})", entry["description"])


def _traits(entry: Json) -> Iterator[str]:
    yield entry["type"]
    yield from (flag for flag in _FLAGS if entry.get(flag))
    if entry.get("generate"):
        yield "generated unless given"
    yield from (f"{word} {shown(entry[key])}" for key, word in _VALUES.items() if key in entry)
    if entry.get("enum"):
        yield f"one of {listing(map(shown, entry['enum']), limit=20, separator=' | ')}"
    if "trigger" in entry:
        yield f"a change runs {entry['trigger']}"


def item(heading: str, description: str) -> str:
    lines = (textwrap.fill(line, _WIDTH - 6) for line in description.strip().splitlines())
    return "\n".join((heading, *(textwrap.indent(line, "    ") for line in lines if line)))


def titled(title: str, items: Iterable[str]) -> str:
    """Return the items under a title, or "" if there are none."""
    body = textwrap.indent("\n".join(items), "  ")
    return body and f"{title}:\n{body}"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip("\r\n") for part in parts if part.strip())


def plan_traits(plan: Json) -> Iterator[str]:
    """Yield how a plan, or its entry, departs from the usual way to run."""
    if concurrency := plan.get("concurrency"):
        yield concurrency
    if remedies := plan.get("onFailure"):
        listed = remedies if isinstance(remedies, list) else [remedies]
        yield f"on failure {' then '.join(map(str, listed))}"
    if last := plan.get("finally"):
        yield f"finally {last}"


def _plan(plan: Json) -> str:
    traits = [*plan_traits(plan), *(["waits for approval"] if plan["approval"] else ())]
    heading = plan["name"] + (f" ({', '.join(traits)})" if traits else "")
    inputs = (textwrap.indent(f"input {described(each)}", "    ") for each in plan["inputs"])
    return "\n".join((item(heading, plan["description"]), *inputs))


def _example(parsed_version: ParsedVersion, kind: str, parameters: list[Json]) -> str:
    needed = [each for each in parameters if each["required"]]
    values = {each["name"]: f"<{each['type']}>" for each in needed if not each.get("secret")}
    own: Json = {"operatorVersion": {"name": parsed_version.name}}
    if secrets := [each["name"] for each in needed if each.get("secret")]:
        own["parametersFrom"] = [
            {"name": name, "secretKeyRef": {"name": "<secret>", "key": "<key>"}} for name in secrets
        ]
    if kind == Instance.KIND:
        own["operatorVersion"]["namespace"] = parsed_version.namespace
        api_version, spec = API_VERSION, own | ({"parameters": values} if values else {})
    else:
        api_version, spec = TYPED_API_VERSION, values | {OWN_FIELD: own}
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "example"}, "spec": spec}
    return kyaml.dump(body).rstrip()
