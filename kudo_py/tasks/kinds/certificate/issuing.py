"""Gives a certificate's Secret its data: what it holds if that is still good, or else new data."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from kudo_py import pki
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.certificates import CertificateStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome
from kudo_py.engine.data import certificates
from kudo_py.engine.data.certificates import MAX_CERTIFICATES, CertificateRequest
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext, InstanceContext
from kudo_py.tasks.kinds.certificate import authority

_CLOCK_SLACK = timedelta(minutes=5)
_FINGERPRINT_LENGTH = 16


@dataclass(frozen=True, repr=False)
class Issued:
    """A Secret that is ready to write."""

    request: CertificateRequest
    body: Json
    pair: pki.KeyPair
    issuer: pki.KeyPair

    def record(self, ctx: InstanceContext) -> None:
        """Record the certificate, once its Secret is written."""
        request, certificate = self.request, self.pair.certificate
        earlier = certificates.record_of(ctx.state.status, request.secret)
        fingerprint = self.pair.fingerprint[:_FINGERPRINT_LENGTH]
        record = CertificateStatus(
            secret=request.secret,
            duration=request.duration,
            renew_before=request.renew_before,
            on_renew=request.on_renew,
            names=certificates.names_digest(request.names),
            authority=self.issuer.fingerprint,
            fingerprint=fingerprint,
            not_before=times.format_time(certificate.not_valid_before_utc),
            not_after=times.format_time(certificate.not_valid_after_utc),
            renew_at=times.format_time(request.renewal_time(certificate.not_valid_after_utc)),
        )
        if earlier:
            record = record.replace(
                renewals=earlier.renewals + (earlier.fingerprint != fingerprint),
                announced=earlier.announced,
                mounted=earlier.mounted,
            )
        ctx.state.update(certificates.with_record, record)


async def for_request(
    ctx: InstanceContext, request: CertificateRequest, body: Json
) -> Issued | Blocked | Failed:
    """Complete the Secret that the request's `manifest` has given."""
    known = {each.secret for each in ctx.state.status.certificates}
    if len(known | {request.secret}) > MAX_CERTIFICATES:
        limit = f"An Instance can have at most {MAX_CERTIFICATES} certificates."
        return Failed("TooManyObjects", f"{limit} Let its members share one.", final=True)
    issuer = await authority.load(ctx, body["metadata"]["labels"][well_known.OPERATOR])
    if isinstance(issuer, Blocked):
        return issuer
    present = authority.key_pair_in(await ctx.cluster.read(SECRET, request.secret))
    return completed(request, body, present, issuer, ctx.clock.now())


async def reapply(ctx: ApplyContext, request: CertificateRequest, obj: PreparedObject) -> Outcome:
    """Apply the Secret as an earlier run asked for it, for drift repair and rollback."""
    issued = await for_request(ctx, request, obj.body)
    if not isinstance(issued, Issued):
        return issued
    outcome = await apply_object(ctx, replace(obj, body=issued.body))
    if isinstance(outcome, Done):
        issued.record(ctx)
    return outcome


def completed(
    request: CertificateRequest,
    body: Json,
    present: pki.KeyPair | None,
    issuer: pki.KeyPair,
    now: datetime,
) -> Issued | Failed:
    """Return the Secret with the present certificate if that is good, and else with a new one."""
    if present and _is_good(present, request, issuer, now):
        pair = present
    elif (expiry := now + request.lifetime) > issuer.certificate.not_valid_after_utc:
        problem = f"The certificate of Secret {request.secret} would outlast its authority."
        return Failed("AuthorityExpires", f"{problem} Shorten its `duration`.", final=True)
    else:
        first = request.names[0]
        fits = len(first) <= pki.MAX_COMMON_NAME_LENGTH
        subject = pki.subject(first if fits else request.secret[: pki.MAX_COMMON_NAME_LENGTH])
        validity = now - _CLOCK_SLACK, expiry
        pair = pki.issue(subject, validity, issuer, [pki.SERVER, pki.CLIENT], request.names)
    return Issued(request, body | {"data": authority.encoded(pair, issuer)}, pair, issuer)


def _is_good(
    pair: pki.KeyPair, request: CertificateRequest, issuer: pki.KeyPair, now: datetime
) -> bool:
    start, end = pair.certificate.not_valid_before_utc, pair.certificate.not_valid_after_utc
    return (
        issuer.has_issued(pair)
        and certificates.names_digest(tuple(pair.hosts)) == certificates.names_digest(request.names)
        and end - start == request.lifetime + _CLOCK_SLACK
        and start <= now < request.renewal_time(end)
    )
