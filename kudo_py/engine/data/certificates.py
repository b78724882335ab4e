"""What a `Certificate` task asks for, and the record from which its certificate is renewed."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import ip_address
from typing import Any, Self

from kudo_py import durations
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.certificates import CertificateStatus
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.names import DNS_LABEL
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.artifacts import AUTHORITY_SUFFIX
from kudo_py.engine.parameters.values import shown

DEFAULT_DURATION = "2160h"
MAX_NAMES = 200
MAX_CERTIFICATES = 100

_MIN_TIME_IN_USE = timedelta(minutes=10)
_DNS_NAME = re.compile(rf"(?=.{{1,253}}\Z)(\*\.)?{DNS_LABEL.pattern}(\.{DNS_LABEL.pattern})*")
_ANNOTATIONS = {
    "duration": well_known.CERTIFICATE_DURATION,
    "renew_before": well_known.RENEW_BEFORE,
    "on_renew": well_known.ON_RENEW,
}


@dataclass(frozen=True)
class CertificateRequest:
    """A task's fields, rendered."""

    secret: str
    names: tuple[str, ...]
    duration: str
    renew_before: str = ""
    on_renew: str = ""

    @classmethod
    def in_manifest(cls, body: Json) -> Self | None:
        """Return the request of a Secret that `manifest` has made, and None for other objects."""
        notes = dig(body, ("metadata", "annotations")) or {}
        if body["kind"] != "Secret" or "data" in body or well_known.DNS_NAMES not in notes:
            return None
        settings = {field: notes.get(key, "") for field, key in _ANNOTATIONS.items()}
        names = tuple(notes[well_known.DNS_NAMES].split(","))
        return cls(body["metadata"]["name"], names, **settings)

    def manifest(self) -> Json:
        """Return the Secret without its data, which only a run can know."""
        settings = {key: getattr(self, field) for field, key in _ANNOTATIONS.items()}
        notes = {well_known.DNS_NAMES: ",".join(self.names)}
        notes |= {key: value for key, value in settings.items() if value}
        metadata = {"name": self.secret, "annotations": notes}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "type": "kubernetes.io/tls",
        }

    @property
    def lifetime(self) -> timedelta:
        """The duration, in the whole seconds that a certificate can hold."""
        length = durations.parse_duration(self.duration) or timedelta()
        return timedelta(seconds=int(length.total_seconds()))

    def renewal_time(self, expiry: datetime) -> datetime:
        margin = durations.parse_duration(self.renew_before) or self.lifetime / 3
        return (expiry - margin).replace(microsecond=0)


def secret_ref(name: str) -> ObjectRef:
    return ObjectRef(api_version="v1", kind="Secret", name=name)


def authority_ref(instance: str) -> ObjectRef:
    return secret_ref(instance + AUTHORITY_SUFFIX)


def why_not_names(names: Any) -> str:
    """Return why a value cannot be the `dnsNames`, or "" if it can."""
    if not (isinstance(names, list) and 0 < len(names) <= MAX_NAMES):
        return f"`dnsNames` is {shown(names)}, and must be a list of 1 to {MAX_NAMES} names."
    for name in names:
        if not (isinstance(name, str) and _normalized(name)):
            return f"{shown(name)} in `dnsNames` is neither a DNS name nor an IP address."
    return ""


def normalized_names(names: list[str]) -> tuple[str, ...]:
    """Return the names as a certificate holds them, each once."""
    return tuple(dict.fromkeys(map(_normalized, names)))


def _normalized(name: str) -> str:
    name = name.strip().lower()
    with suppress(ValueError):
        return "" if "%" in name else str(ip_address(name))
    return name if _DNS_NAME.fullmatch(name) else ""


def why_not_durations(duration: str, renew_before: str) -> str:
    """Return why a certificate cannot have these times, or "" if it can."""
    for field, text in (("duration", duration), ("renewBefore", renew_before)):
        if text and not durations.parse_duration(text):
            return f"the `{field}` {shown(text)} {durations.not_a_duration(text)}"
    length = durations.parse_duration(duration) or timedelta()
    if length - (durations.parse_duration(renew_before) or length / 3) < _MIN_TIME_IN_USE:
        advice = "Make `duration` longer, or `renewBefore` shorter."
        return f"the certificate would be renewed within ten minutes of being issued. {advice}"
    return ""


def names_digest(names: tuple[str, ...]) -> str:
    """Return a digest in which only the first name's place counts: it is the common name."""
    return digest_of([names[:1], sorted(names)])


def record_of(status: InstanceStatus, secret: str) -> CertificateStatus | None:
    return next((each for each in status.certificates if each.secret == secret), None)


def with_record(status: InstanceStatus, record: CertificateStatus) -> InstanceStatus:
    records = {each.secret: each for each in (*status.certificates, record)}
    return status.replace(certificates=tuple(records.values()))


def after_writing(status: InstanceStatus, secret: Json) -> InstanceStatus:
    """Forget a certificate whose Secret a task of another kind has taken over."""
    if well_known.DNS_NAMES in secret["metadata"].get("annotations", {}):
        return status
    others = (each for each in status.certificates if each.secret != secret["metadata"]["name"])
    return status.replace(certificates=tuple(others))


def with_mounted(status: InstanceStatus, plan: str, used: Collection[ObjectRef]) -> InstanceStatus:
    """Let a workload that `onRenew` applies restart for the renewals of the Secrets it uses."""
    for each in status.certificates:
        if each.on_renew == plan and secret_ref(each.secret) in used:
            status = with_record(status, each.replace(mounted=each.renewals))
    return status


def dependency_hash(status: InstanceStatus, ref: ObjectRef, rendered: Json | None) -> str:
    """Return a certificate's part of the dependencies hash, or "" for any other object.

    It leaves out the data, or the first plan after a renewal would restart pods that have reloaded.
    `rendered` is the object if it is being applied at the same time.
    """
    record = record_of(status, ref.name) if ref == secret_ref(ref.name) else None
    if rendered:
        request = CertificateRequest.in_manifest(rendered)
        names = names_digest(request.names) if request else ""
    else:
        names = record.names if record else ""
    return names and names + digest_of(record.mounted if record else 0)


def in_use(
    status: InstanceStatus, inventory: Mapping[tuple[str, str, str], InventoryEntry]
) -> tuple[CertificateStatus, ...]:
    """Return the records whose Secret has not been deleted by a plan, pruned or rolled back.

    A run that has deleted one may yet issue it again, which then counts as a renewal.
    """
    is_running = any(not run.status.terminal for run in status.runs)

    def is_wanted(record: CertificateStatus) -> bool:
        entry = inventory.get(secret_ref(record.secret).key)
        return entry is not None and not entry.obsolete and (is_running or not entry.deleted)

    return tuple(filter(is_wanted, status.certificates))


def is_due(record: CertificateStatus, now: datetime) -> bool:
    """Return whether its time has come, or a clock that was ahead has made it invalid for now."""
    return (
        not record.renew_at
        or times.has_passed(record.renew_at, now)
        or times.is_ahead(record.not_before, now)
    )


def without_authority(status: InstanceStatus) -> InstanceStatus:
    """Accept the loss of the authority, so that the next one issues every certificate anew."""
    records = (each.replace(authority="", renew_at="") for each in status.certificates)
    return status.replace(certificates=tuple(records))


def unannounced(status: InstanceStatus) -> dict[str, list[CertificateStatus]]:
    """Return the certificates that have been replaced, by the plan that is yet to be requested."""
    by_plan: dict[str, list[CertificateStatus]] = {}
    for each in status.certificates:
        if each.announced != each.renewals:
            by_plan.setdefault(each.on_renew, []).append(each)
    return by_plan
