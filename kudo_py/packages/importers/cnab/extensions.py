"""Finds the extensions that a bundle needs.

No extension is supported. But Porter requires two in every bundle, and many use neither.
"""

import base64
from collections.abc import Iterator

from kudo_py import kyaml
from kudo_py.engine.base.trees import dig
from kudo_py.errors import listing
from kudo_py.packages.importers.cnab.bundle import Bundle

_PORTER, _STATE = "sh.porter", "porter-state"
_FILES, _SOURCES = "sh.porter.file-parameters", "io.cnab.parameter-sources"


def is_porter_bundle(bundle: Bundle) -> bool:
    return _PORTER in bundle.custom


def without_porter_state(bundle: Bundle) -> Bundle:
    """Remove Porter's state archive, which it passes between actions even when it is empty."""
    if not is_porter_bundle(bundle):
        return bundle
    return bundle.replace(
        parameters={name: each for name, each in bundle.parameters.items() if name != _STATE},
        outputs={name: each for name, each in bundle.outputs.items() if name != _STATE},
    )


def unsupported_features(bundle: Bundle) -> Iterator[str]:
    """Yield a message for each thing that the bundle needs and that is not supported."""
    required = bundle.required_extensions
    if others := listing(f'"{name}"' for name in required if name not in (_FILES, _SOURCES)):
        yield (
            f"It requires extensions that are not supported: {others}. "
            "If it can work without them, take them out of `requiredExtensions`."
        )
    if is_porter_bundle(bundle) and _STATE in bundle.outputs and _may_keep_state(bundle):
        yield (
            "It may keep files between actions (`state` in porter.yaml), which would be lost here. "
            "Have it store them elsewhere, such as in a remote backend, and build it again."
        )
    for name, each in without_porter_state(bundle).parameters.items():
        if _SOURCES in required and dig(bundle.custom, (_SOURCES, name)):
            yield (
                f'Parameter "{name}" takes its value from an output, which is not supported. '
                f'To give the value yourself, take "{_SOURCES}" out of `requiredExtensions`.'
            )
        encoding = dig(bundle.definitions, (each.definition, "contentEncoding"))
        if _FILES in required and encoding == "base64":
            yield (
                f'Parameter "{name}" is a file that Porter decodes in place, and files are '
                "read-only here. In porter.yaml, make it a string with a `path`."
            )


def _may_keep_state(bundle: Bundle) -> bool:
    """Return whether the bundle may keep state, which only its embedded porter.yaml tells."""
    try:
        text = base64.b64decode(dig(bundle.custom, (_PORTER, "manifest"))).decode("utf-8-sig")
        manifest = kyaml.load(text, source="porter.yaml")
    except (TypeError, ValueError, kyaml.YamlError):
        return True
    return not isinstance(manifest, dict) or bool(manifest.get("state"))
