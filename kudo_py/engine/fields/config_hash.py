"""The part of the dependencies hash that covers `env`, `envFrom` and projected volumes."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import EnvironmentBaseline, InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.authorship import others_data_keys
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS, without_string_data
from kudo_py.engine.objects.references import Source, environment_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType

# Each pod of a Job reads its environment anew.
LONG_RUNNING = frozenset(each for each in POD_TEMPLATE_PATHS if each[0] != "batch")

_STEP = re.compile(r"""(?<![\w."'-])step(?![\w"'-])""")


def sources_of(workload: Json) -> list[Source]:
    """Return the ConfigMaps and Secrets that a long-running workload reads in those ways."""
    return environment_of(workload) if group_kind(workload) in LONG_RUNNING else []


def data_hash(body: Json, keys: Sequence[str], salt: str) -> str:
    """Hash the keys that pods read. It is the same for a template and for the stored object."""
    added = others_data_keys(body)
    body = without_string_data(body)
    data: Json = {}
    for field in ("data", "binaryData"):
        if isinstance(values := body.get(field), dict):
            data |= {key: value or "" for key, value in values.items() if key in keys or not keys}
    return _digest([salt, {key: data[key] for key in data.keys() - added}])


def combined(hashes: Iterable[str]) -> str:
    """Return one hash for all the sources, or nothing if none of them counts."""
    counted = sorted(set(filter(None, hashes)))
    return _digest(counted) if counted else ""


def is_baseline(status: InstanceStatus, workload: ObjectRef, digest: str) -> bool:
    """Return whether its pods already run with this content, though their hash does not say so."""
    baseline = EnvironmentBaseline(kind=workload.kind, name=workload.name, hash=digest)
    return baseline in (status.environment_baselines or ())


def is_exempt(body: Json, parsed_version: ParsedVersion) -> bool:
    """Return whether a change of this ConfigMap or Secret must restart nothing."""
    annotations = dig(body, ("metadata", "annotations")) or {}
    is_the_controllers = dig(body, ("metadata", "labels", well_known.SECRETS_OF))
    return bool(well_known.SKIP_HASH in annotations or is_the_controllers) or _depends_on_step(
        body["kind"], annotations, parsed_version
    )


def takes_secret_inputs(parsed_version: ParsedVersion) -> bool:
    return any(each.secret for plan in parsed_version.plans.values() for each in plan.inputs)


def _depends_on_step(kind: str, annotations: Json, parsed_version: ParsedVersion) -> bool:
    """Return whether it comes from a template that reads `step`.

    A plan changes such an object as it goes, to tell the pods that start next how to start. Pods
    that followed it would restart at every step, and out of the order that the plan chose.
    """
    plan = parsed_version.plans.get(annotations.get(well_known.PLAN, ""))
    place = annotations.get(well_known.PHASE), annotations.get(well_known.STEP)
    texts = (
        parsed_version.imports.expanded(parsed_version.spec.templates.get(template, ""))
        for _, phase, step in (steps_of(plan) if plan else ())
        if (phase.name, step.name) == place
        for task in filter(None, map(parsed_version.tasks.get, step.tasks))
        for template in parsed_version.kind_of(task).names(task, FieldType.MANIFESTS)
    )
    declares_kind = re.compile(rf"""kind["']?: *["']?{kind}\b""")
    return any(declares_kind.search(text) and _reads_step(text) for text in texts)


def _reads_step(template: str) -> bool:
    tags = re.split(r"\{[{%]", template)[1:]
    return any(_STEP.search(re.split(r"\}\}|%\}", tag, maxsplit=1)[0]) for tag in tags)


def _digest(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:32]
