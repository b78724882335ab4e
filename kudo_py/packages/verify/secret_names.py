"""Parameters and inputs that are named like a secret, and not declared as one."""

from collections.abc import Iterator

from kudo_py.engine.secrets.secret_names import is_named_like_a_secret
from kudo_py.packages.contents import Contents
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.declared import declarations_in


def undeclared(contents: Contents) -> Iterator[tuple[Finding, bool]]:
    """Yields a finding for each, and whether it is an error.

    It is not in a KUDO package, which KUDO must still be able to read, nor for a value of a chart
    or a parameter of a base, which someone else has named.
    """
    for each in declarations_in(contents.operator, contents.params, contents.parsed_version):
        entry = each.entry
        is_decided = entry.generate or "secret" in entry.model_fields_set
        is_text = entry.type in ("", "string") and not entry.enum
        is_switch = str(entry.default).lower() in ("true", "false")
        if is_text and is_named_like_a_secret(entry.name) and not (is_decided or is_switch):
            finding = each.finding(
                ("name",),
                "is named like a secret, and its value would be shown in status, events and logs. "
                "Add `secret: true`, or `secret: false` if it is none.",
            )
            is_foreign = entry.chart_value or contents.lineage.is_inherited(finding)
            yield finding, contents.templates.engine != "go" and not is_foreign
