"""TLS settings that accept the certificates that kubectl accepts."""

import ssl
from typing import Any


class _NamedServerContext(ssl.SSLContext):
    """Honours `tls-server-name` for every user of the context, kopf included."""

    server_name: str | None = None

    def wrap_bio(self, *args: Any, **options: Any) -> ssl.SSLObject:
        if self.server_name:
            options["server_hostname"] = self.server_name
        return super().wrap_bio(*args, **options)


def client_context(
    *,
    authority_file: str | None = None,
    authority_data: str | None = None,
    server_name: str | None = None,
    verify: bool = True,
) -> ssl.SSLContext:
    """Return a context that trusts the given authorities, or else the system's."""
    context = _NamedServerContext(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = server_name
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An authority need not be a root.
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority_file or authority_data:
        context.load_verify_locations(cafile=authority_file, cadata=authority_data)
    else:
        context.load_default_certs()
    return context
