"""The token or certificate that a credential plugin or an OIDC issuer returns."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

# A login is renewed this long before its end, since clocks differ and requests take time.
EXPIRY_MARGIN = timedelta(seconds=10)


@dataclass(frozen=True)
class Login:
    token: str = field(default="", repr=False)
    expires: datetime | None = None
    certificate: str = field(default="", repr=False)
    key: str = field(default="", repr=False)

    @property
    def expired(self) -> bool:
        return self.expires is not None and datetime.now(UTC) >= self.expires - EXPIRY_MARGIN
