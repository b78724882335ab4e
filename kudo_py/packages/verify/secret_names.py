"""Parameters and inputs that are named like a secret, and not declared as one."""

import re
from collections.abc import Iterator

from kudo_py.packages.contents import Contents
from kudo_py.packages.declared import declarations_in
from kudo_py.packages.findings import Finding

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Only the end counts: `passwordFile` is a path, and `tlsSecret` names a Secret.
_SECRET = re.compile(
    r"(?:passw(?:or)?d|passphrase|token|(?:^| )(?:pass|pwd)|requirepass"
    r"|(?:api|access|private|secret|master|encryption|signing|licen[sc]e) ?key"
    r"|(?:client|shared|jwt|session|signing|webhook) ?secret)$"
)
_SWITCH = re.compile(r"(?:existing|automount|use|enable|require|allow) ")


def undeclared(contents: Contents) -> Iterator[tuple[Finding, bool]]:
    """Yields a finding for each, and whether it is an error.

    It is not in a KUDO package, which KUDO must still be able to read, nor for a value of a chart
    or a parameter of a base, which someone else has named.
    """
    for each in declarations_in(contents.operator, contents.params, contents.blueprint):
        entry = each.entry
        words = " ".join(_WORD.findall(entry.name)).lower()
        is_decided = entry.generate or "secret" in entry.model_fields_set
        is_text = entry.type in ("", "string") and not entry.enum
        is_switch = _SWITCH.match(words) or str(entry.default).lower() in ("true", "false")
        if is_text and _SECRET.search(words) and not (is_decided or is_switch):
            finding = each.finding(
                ("name",),
                "is named like a secret, and its value would be shown in status, events and logs. "
                "Add `secret: true`, or `secret: false` if it is none.",
            )
            is_foreign = entry.chart_value or contents.lineage.is_inherited(finding)
            yield finding, contents.templates.engine != "go" and not is_foreign
