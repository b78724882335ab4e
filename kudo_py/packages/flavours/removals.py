"""Finds where a flavour tries to remove something of its base's in a way that has no effect."""

from collections.abc import Iterator

from kudo_py.engine.base.trees import dig
from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.schema import OperatorFile

_TO_SWITCH_OFF = {
    "imports": "To replace one, give its name another file.",
    "probes": "A probe can be replaced by name, but not removed.",
    "checks": "To switch one off, repeat its `name` with `ok: true`.",
    "triggers": "To switch one off, repeat it with `when: false`.",
    "schedules": "To switch one off, repeat it with `suspend: true`.",
    "validations": "To switch one off, repeat its `message` with `ok: true`.",
}
_TO_CLEAR = {"finally": '""', "concurrency": "exclusive"}


def errors(base: OperatorFile, own: ParsedFile[OperatorFile]) -> Iterator[Finding]:
    written = own.source.parse()  # The model cannot tell null from absent.
    for key, advice in _TO_SWITCH_OFF.items():
        if key in written and not written[key] and getattr(base, key):
            problem = f"A flavour's `{key}` merge with the base's, so this removes none."
            yield own.source.finding((key,), f"{problem} {advice}")
    for name, plan in own.content.plans.items():
        inherited = base.plans[name].to_json() if name in base.plans and plan.phases is None else {}
        fields = dig(written, ("plans", name)) or {}
        for key, cleared in _TO_CLEAR.items():
            if key in inherited and key in fields and fields[key] is None:
                problem = f"Null keeps the base's `{key}`. To drop it, write `{key}: {cleared}`."
                yield own.source.finding(("plans", name, key), problem)
