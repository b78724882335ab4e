"""Checks for what rules out an adoption: another manager, duplicate keys or too few rights."""

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.commands.adopt.comparison import ReleaseObject
from kudo_py.engine.adoption.comparing import FLUX_NAME, FLUX_NAMESPACE
from kudo_py.engine.adoption.records import label
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects import duplicate_keys, kinds
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.engine.spec.tenancy import account_user
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import SECRET, SERVICE_ACCOUNT

_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", False)
_LATER_HOOKS = {"pre-upgrade", "post-upgrade", helm_hooks.PRE_DELETE, helm_hooks.POST_DELETE}


async def require_no_flux(
    cluster: ClusterClient, objects: list[Json], *, is_accepted: bool
) -> None:
    """Fail if Flux manages the release, since it would install a retired release again.

    Flux's helm-controller labels each object.
    """
    owners = {(label(each, FLUX_NAMESPACE), label(each, FLUX_NAME)) for each in objects}
    for namespace, name in sorted(each for each in owners if all(each)):
        wanted = "helm.toolkit.fluxcd.io/v2", "HelmRelease"
        discovery = cluster.discovery
        kind = await discovery.find(*wanted) or await discovery.other_version(*wanted)
        if kind is None and not is_accepted:
            raise KudoError(
                f'Flux made this release, as HelmRelease "{namespace}/{name}", and may manage it '
                "from another cluster. If it no longer does, add --accept-differences."
            )
        if kind and await cluster.client.find(kind.path(namespace, name)):
            raise KudoError(
                f'Flux manages this release, as HelmRelease "{namespace}/{name}", and would '
                "install it again. Set its spec.suspend to true, and only then delete it, so that "
                "Flux uninstalls nothing. Then run this command again."
            )


async def require_no_other_owner(
    cluster: ClusterClient, release: str, objects: list[ReleaseObject]
) -> None:
    own = cluster.namespace, release
    for obj in objects:
        claim = ownership_of(obj.live) if obj.live and obj.rendered else None
        if claim and claim.release not in (None, own):
            raise KudoError(
                f'{obj.ref} is marked for the Helm release "{"/".join(claim.release or ())}". '
                "Take it out of one of the two releases first."
            )
        other = claim and claim.instance
        if other and other != own and await cluster.client.find(Kind.of(Instance).path(*other)):
            raise KudoError(
                f'{obj.ref} belongs to the Instance "{"/".join(other)}". Delete that with '
                "`kubectl delete --cascade=orphan` first, which leaves its objects."
            )


def require_no_duplicate_keys(objects: list[ReleaseObject]) -> None:
    """Fail if a list in an object has the same key twice.

    Helm's client-side apply accepts that, but no plan could, so --accept-differences does not cover
    it.
    """
    bodies = [each.rendered for each in objects if each.rendered and _is_ever_written(each)]
    crds = list(filter(kinds.is_crd, bodies))
    for body in bodies:
        if problem := duplicate_keys.why_rejected(body, crds):
            raise KudoError(
                f"An Instance applies its objects server-side, and {problem} "
                "Run `helm upgrade` with that, and then this command again."
            )


async def require_rights(
    cluster: ClusterClient, account: str, objects: list[ReleaseObject]
) -> None:
    """Fail unless the Instance would have the rights to manage all of the release's objects."""
    needed = [each for each in objects if _is_ever_written(each)]
    outside = [
        each for each in needed if each.kind and (each.ref.namespace or not each.kind.namespaced)
    ]
    if not account:
        if outside:
            raise KudoError(
                f"The release has {listing((str(each.ref) for each in outside), 5)} outside its "
                "namespace, which an Instance reaches only with a service account. Create one "
                "that may manage all of the release's objects, and give it with --service-account."
            )
        return
    if not await cluster.client.find(SERVICE_ACCOUNT.path(cluster.namespace, account)):
        raise KudoError(
            f'There is no ServiceAccount "{account}" in namespace "{cluster.namespace}". Create it.'
        )
    rights = [(verb, SECRET, cluster.namespace, "") for verb in ("get", "create", "update")]
    for obj in needed:
        if kind := obj.kind:
            namespace = obj.namespace if kind.namespaced else ""
            rights += [(verb, kind, namespace, obj.ref.name) for verb in ("get", "patch")]
    lacking = [
        f"{verb} {kind.plural}" + (f' in "{namespace}"' if namespace else "")
        for verb, kind, namespace, name in rights
        if not await _is_allowed(cluster, account, verb, kind, namespace, name)
    ]
    if lacking:
        raise KudoError(
            f'ServiceAccount "{account}" may not {listing(dict.fromkeys(lacking), 8)}. Give it '
            "the rights to manage all of the release's objects, and its namespace's Secrets."
        )


def _is_ever_written(obj: ReleaseObject) -> bool:
    if obj.rendered is None:
        return False
    events = helm_hooks.events_of(obj.rendered)
    return not events or obj.is_taken_hook or bool(events & _LATER_HOOKS)


async def _is_allowed(
    cluster: ClusterClient, account: str, verb: str, kind: Kind, namespace: str, name: str
) -> bool:
    """Return whether the account has a right, or True if the user may not ask.

    In that case the Instance reports any right that it lacks.
    """
    accounts = "system:serviceaccounts"
    subject = {"group": kind.group, "resource": kind.plural, "namespace": namespace, "name": name}
    spec = {
        "user": account_user(cluster.namespace, account),
        "groups": [accounts, f"{accounts}:{cluster.namespace}", "system:authenticated"],
        "resourceAttributes": subject | {"verb": verb},
    }
    body = {"apiVersion": _REVIEW.api_version, "kind": _REVIEW.name, "spec": spec}
    try:
        return bool((await cluster.client.create(_REVIEW.path(), body))["status"]["allowed"])
    except ApiError as error:
        if not error.forbidden:
            raise
        return True
