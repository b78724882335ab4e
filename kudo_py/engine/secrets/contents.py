"""Reading the contents of a Secret."""

import base64

from kudo_py.api.base import Json


def decoded_data(secret: Json | None) -> dict[str, bytes]:
    """Return a Secret's `data`, decoded. A missing Secret has none."""
    return {
        key: base64.b64decode(text or "") for key, text in (secret or {}).get("data", {}).items()
    }
