"""Collects the text that any reader of an Instance can see, and that so reveals no secret."""

from collections.abc import Collection

from kudo_py.api.base import Json, Metadata
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.spec.parsed_version import ParsedVersion


def public_text(
    instance: Metadata,
    parsed_version: ParsedVersion | None,
    parameters: Json,
    secret: Collection[str],
) -> str:
    """Return all public text, joined.

    A user name in a Secret is often `postgres`, as is half of every name.
    """
    shown = [value for name, value in parameters.items() if name not in secret]
    texts = [instance.namespace, instance.name, canonical(shown)]
    if adopted := AdoptedRelease.from_instance(instance):
        texts += adopted.public_names
    if parsed_version:
        # A chart's default password is in its values.yaml, and is often a word like `admin`.
        declared = parsed_version.spec.parameters
        defaults = [each.default for each in declared if each.chart_value or not each.is_secret]
        texts += parsed_version.name, canonical(defaults), *parsed_version.templates.values()
        texts.append(canonical(parsed_version.stored_spec.get("plans")))
    return "\n".join(texts)
