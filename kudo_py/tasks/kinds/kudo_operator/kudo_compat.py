"""The rule for KUDO's packages, whose children keep a parameter that the parent stops giving."""

from kudo_py.api.base import Json
from kudo_py.tasks.kinds.kudo_operator.child_secrets import Entry


def with_earlier_parameters(
    plain: Json, secret: dict[str, Entry], earlier_plain: Json, earlier_secret: dict[str, Entry]
) -> tuple[Json, dict[str, Entry]]:
    """Return the child's plain and secret values, with the earlier ones that are not given now."""
    secret = {name: earlier_secret[name] for name in earlier_secret.keys() - plain.keys()} | secret
    plain = {name: earlier_plain[name] for name in earlier_plain.keys() - secret.keys()} | plain
    return plain, secret
