"""Generates the templates of an imported bundle. Text from the bundle never becomes Jinja."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kudo_py.packages.importers.cnab.bundle import Bundle, Destination, absolute_path
from kudo_py.packages.importers.cnab.extensions import is_porter_bundle
from kudo_py.packages.importers.cnab.names import INSTALLATION_ID

PORTER_ID = f"outputs.{INSTALLATION_ID} | default(run_id)"
"""The ULID of the first run, which an output then keeps."""

_RUNTIME = Path(__file__).with_name("runtime.j2")
# In JSON these occur only inside strings, where an escape means the same.
_LIKE_JINJA = re.compile(r"\{(?=[{%#])")


@dataclass(frozen=True)
class ActionValue:
    """A parameter or a credential, as one action gets it."""

    owner: str
    """`params` or `inputs`."""
    name: str
    destination: Destination
    secret: bool
    writable: bool
    empty_if_unset: bool
    must_be_set: bool
    """Whether the action needs the value, though an Instance can be installed without it."""

    @property
    def expression(self) -> str:
        is_plain = self.name.isidentifier()
        return f"{self.owner}.{self.name}" if is_plain else f"{self.owner}[{_literal(self.name)}]"


def shared_templates(bundle: Bundle, text: str) -> dict[str, str]:
    assert bundle.image, "a bundle without one is rejected"
    image, digest = bundle.image.image, bundle.image.content_digest
    facts = {
        "image": f"{image.partition('@')[0]}@{digest}" if digest else image,
        "bundle_name": bundle.name,
        "bundle_version": bundle.version,
    }
    heading = "".join(f"{{% set {key} = {_literal(each)} %}}\n" for key, each in facts.items())
    heading += f"{{% set porter_id = {PORTER_ID if is_porter_bundle(bundle) else 'none'} %}}\n"
    return {
        "runtime.j2": f"{heading}\n{_RUNTIME.read_text()}",
        "bundle.json": _LIKE_JINJA.sub(r"\\u007b", text),
    }


def action_template(action: str, modifies: bool, values: Sequence[ActionValue]) -> str:
    lines = [
        '{% from "runtime.j2" import invoke %}',
        *(_required_check(action, each) for each in values if each.must_be_set),
        f"{{{{ invoke({_literal(action)}, modifies={str(modifies).lower()}, values=[",
        *(f"  {_entry(each)}," for each in values),
        "]) }}",
    ]
    return "\n".join(lines) + "\n"


def _required_check(action: str, value: ActionValue) -> str:
    message = _literal(f"The action {action} needs the parameter {value.name}. Set it.")
    return f"{{% if {value.expression} is none %}}{{{{ fail({message}) }}}}{{% endif %}}"


def _entry(value: ActionValue) -> str:
    places = {"env": value.destination.env, "path": absolute_path(value.destination.path)}
    fields = [
        f"value={value.expression}" + (' | default("")' if value.empty_if_unset else ""),
        *(f"{key}={_literal(place)}" for key, place in places.items() if place),
        *(["secret=true"] if value.secret else []),
        *(["writable=true"] if value.writable else []),
    ]
    return f"dict({', '.join(fields)})"


def _literal(text: str) -> str:
    escaped = text.encode("unicode_escape").decode().replace('"', '\\"')
    return f'"{escaped}"'
