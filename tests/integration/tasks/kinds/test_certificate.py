"""The Certificate task, and the renewal of its certificates."""

import base64
import json
import ssl
from contextlib import suppress

import pytest

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.engine.base.times import parse_time
from tests.support import backup
from tests.support.cli import diff
from tests.support.manifests import (
    claim,
    dummy,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    step,
    workload,
)

PARAMETERS = [
    {"name": "names", "value-type": "array", "default": ["db.example", "*.db.example", "10.0.0.1"]},
    {"name": "duration", "default": "72h"},
    {"name": "note", "default": ""},
]
REVISION = "deployment.kubernetes.io/revision"
MOUNT = "volumes: [{name: tls, secret: {secretName: '{{ name }}-tls'}}]"
DATA = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
PROJECTED = "volumes: [{name: tls, projected: {sources: [{secret: {name: '{{ name }}-tls'}}]}}]"


def package(on_renew="reload", mount=MOUNT, first=("certificate",), **deploy):
    spec = {
        "secret": "{{ name }}-tls",
        "dnsNames": "{{ params.names }}",
        "duration": "{{ params.duration }}",
        "onRenew": on_renew,
    }
    tasks = [
        {"name": "certificate", "kind": "Certificate", "spec": spec},
        dummy("fail", wantErr=True, fatal=True),
    ]
    templates = {"app": workload("Deployment", pod_spec=mount), "claim": claim()}
    steps = [*first, "app"], step("fail", when="params.note == 'fail'")
    plans = {"deploy": plan(*steps, **deploy), "reload": plan("done")}
    return operator_version(templates, plans, PARAMETERS, tasks)


def install(space, **options):
    space.apply(package(**options), instance())
    space.wait_ready()
    return data(space)


def data(space, name="db-tls"):
    return space.get("Secret", name)["data"]


def replaced(space, earlier):
    return space.wait_for("Secret", "db-tls", lambda got: got["data"] != earlier)["data"]


def restarts(space):
    return int(space.get("Deployment")["metadata"]["annotations"][REVISION]) - 1


def after_on_renew(space):
    """Return the plans of all PlanRuns, once one has run."""
    space.wait_status(lambda got: got.run.plan_run and not got.active_run)
    space.cluster.settle()
    return [each["spec"]["plan"] for each in space.list("PlanRun")]


@pytest.fixture
def handshake(tmp_path):
    """Connects two Secrets' holders by TLS in memory, each strictly verifying the other."""

    def context(secret, side):
        files = {name: base64.b64decode(content) for name, content in secret.items()}
        (tmp_path / "pair").write_bytes(files["tls.crt"] + files["tls.key"])
        tls = ssl.SSLContext(side)
        tls.load_cert_chain(tmp_path / "pair")
        tls.load_verify_locations(cadata=files["ca.crt"].decode())
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return tls

    def connect(server, client, host):
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = (
            context(client, ssl.PROTOCOL_TLS_CLIENT).wrap_bio(down, up, server_hostname=host),
            context(server, ssl.PROTOCOL_TLS_SERVER).wrap_bio(up, down, server_side=True),
        )
        for end in ends * 2:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
        return dict(ends[1].getpeercert()["subject"][0])["commonName"]

    return connect


def test_members_trust_each_other_and_no_other_instance(cluster, handshake, space):
    own = install(space)
    space.apply(instance("other"))
    space.wait_ready("other")

    assert space.get("Secret", "db-tls")["type"] == "kubernetes.io/tls"
    for host in ("db.example", "db-0.db.example", "10.0.0.1"):
        assert handshake(own, own, host) == "db.example"
    with pytest.raises(ssl.SSLError, match="mismatch"):
        handshake(own, own, "example")
    with pytest.raises(ssl.SSLError, match="verify failed"):
        handshake(own, data(space, "other-tls") | {"ca.crt": own["ca.crt"]}, "db.example")

    public = json.dumps([space.list("Instance"), space.list("Event"), cluster.controller.log])
    for key in (own["tls.key"], data(space, "db-kudo-ca")["tls.key"]):
        assert key not in public and base64.b64decode(key).decode().split("\n")[1] not in public
    assert data(space, "db-kudo-ca")["tls.key"] not in own.values()
    cluster.settle()
    before = cluster.requests(space.name)
    space.annotate("Instance", "db", "reconcile", "again")
    cluster.settle()
    assert cluster.requests(space.name) == before


def test_only_new_names_or_a_new_duration_replace_it(handshake, space):
    first = install(space)
    space.apply(instance(note="again"))
    space.wait_ready()
    assert (data(space), restarts(space), space.names("PlanRun")) == (first, 0, set())

    space.apply(instance(names=["new.example"]))
    assert after_on_renew(space) == ["reload"]
    second = data(space)
    assert handshake(second, first, "new.example") and restarts(space) == 1
    space.apply(instance(names=["new.example"], duration="100h"))
    replaced(space, second)


@pytest.mark.parametrize(
    ("on_renew", "mount", "expected"),
    [
        ("reload", MOUNT, 0),
        ("reload", PROJECTED, 0),
        ("deploy", MOUNT, 1),
        ("deploy", PROJECTED, 1),
    ],
)
def test_a_renewal_restarts_pods_only_through_on_renew(clock, space, on_renew, mount, expected):
    first = install(space, on_renew=on_renew, mount=mount)
    clock.advance(hours=47)
    space.cluster.settle()
    assert data(space) == first
    clock.advance(hours=1)
    assert replaced(space, first)["ca.crt"] == first["ca.crt"]
    assert after_on_renew(space) == [on_renew]
    assert restarts(space) == expected
    space.apply(instance(note="later"))
    assert not space.wait_ready().condition("Drifted")
    assert restarts(space) == expected
    assert "DriftRepaired" not in {each["reason"] for each in space.list("Event")}


@pytest.mark.parametrize("parameters", [{"misspelt": 1}, {"note": "fail", "names": ["new"]}])
def test_it_is_renewed_while_the_spec_is_invalid_or_has_failed(clock, space, parameters):
    install(space)
    space.apply(instance(**parameters))
    space.wait_stalled()
    before = data(space)
    clock.advance(hours=49)
    replaced(space, before)
    [record] = space.wait_status(
        lambda got: parse_time(got.certificates[0].renew_at) > clock.now()
    ).certificates
    assert record.announced == record.renewals


@pytest.mark.parametrize("has_requested", [False, True])
def test_a_crash_neither_repeats_a_renewal_nor_loses_its_plan(clock, cluster, space, has_requested):
    first = install(space)
    recorded = space.get("Instance")["status"]["certificates"]
    clock.advance(hours=49)
    renewed = replaced(space, first)
    after_on_renew(space)
    with cluster.controller.down():  # As if it had stopped before it wrote the status.
        space.patch("Instance", "db", {"status": {"certificates": recorded}}, "status")
        for name in () if has_requested else space.names("PlanRun"):
            space.delete("PlanRun", name)
    space.wait_status(lambda got: got.certificates[0].announced == 1)
    assert (data(space), len(space.names("PlanRun"))) == (renewed, 1)


def test_a_deleted_or_edited_secret_is_issued_again(handshake, space):
    first = install(space)
    space.delete("Secret", "db-tls")
    second = replaced(space, first)
    assert after_on_renew(space) == ["reload"]
    edited = space.patch("Secret", "db-tls", {"data": {"tls.key": first["tls.key"]}})["data"]
    assert handshake(replaced(space, edited), second, "db.example")


def test_a_plan_that_deletes_and_issues_it_is_a_renewal(space):
    version = package()
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: db-tls}}"
    version["spec"]["templates"]["secret.yaml"] = secret
    version["spec"]["tasks"] += [
        {"name": "drop", "kind": "Delete", "spec": {"resources": ["secret.yaml"]}},
        {"name": "pause", "kind": "Wait", "spec": {"duration": "10ms"}},
    ]
    version["spec"]["plans"]["rotate"] = plan("drop", "pause", "certificate")
    space.apply(version, instance())
    space.wait_ready()
    space.apply(plan_run("rotate"))
    space.wait_status(lambda got: got.run.plan == "reload")


def test_a_secret_that_a_template_takes_over_is_no_longer_renewed(space):
    install(space)
    version = package(first=("own",))
    own = resource("Secret", "db-tls", "v1", type="kubernetes.io/tls")
    own["stringData"] = {"tls.crt": "own", "tls.key": "own"}
    version["spec"]["templates"]["own.yaml"] = kyaml.dump(own)
    version["spec"]["tasks"].append(
        {"name": "own", "kind": "Apply", "spec": {"resources": ["own.yaml"]}}
    )
    space.apply(version)
    space.wait_status(lambda got: got.run.number == 2 and not got.active_run)
    assert not space.status().certificates and restarts(space) == 1


def test_a_suspended_instance_is_not_ready_once_it_has_expired(clock, space):
    first = install(space)
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_status(lambda got: got.condition("Suspended"))
    clock.advance(hours=73)
    assert space.wait_message("Secret db-tls expired").condition("Ready").status == "False"
    assert data(space) == first
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    replaced(space, first)
    space.wait_status(lambda got: got.condition("Ready").status == "True")


def test_members_issued_at_once_share_the_authority(handshake, space):
    spec = {"secret": "member-{{ item }}", "dnsNames": ["member-{{ item }}"]}
    plans = {"deploy": plan(step("each", forEach=[0, 1, 2]), strategy="parallel")}
    tasks = [{"name": "each", "kind": "Certificate", "spec": spec}]
    space.apply(operator_version({}, plans, tasks=tasks), instance())
    space.wait_ready()
    for client in ("member-1", "member-2"):
        assert handshake(data(space, "member-0"), data(space, client), "member-0") == client


def test_a_rollback_returns_to_the_earlier_names(handshake, space):
    first = install(space, onFailure="rollback")
    space.apply(instance(names=["new.example"], note="fail"))
    space.wait_status(lambda got: got.attempted and got.attempted.rolled_back)
    assert handshake(data(space), first, "db.example")


def test_it_is_pruned_and_the_authority_goes_with_the_instance(space):
    install(space)
    space.apply(package(first=(), mount=""))
    space.wait_gone("Secret", "db-tls")
    space.wait_status(lambda got: not got.certificates)
    assert "db-kudo-ca" in space.names("Secret")
    space.delete()
    space.wait_gone()
    assert not space.names("Secret")


def test_a_lost_authority_is_replaced_only_when_that_is_accepted(clock, space):
    first = install(space)
    saved = space.get("Secret", "db-kudo-ca")
    space.delete("Secret", "db-kudo-ca")
    stalled = space.wait_stalled()
    assert stalled.reason == "AuthorityLost"
    assert f"instance db -n {space.name} kudo.dev/accept-loss=db-kudo-ca" in stalled.message
    space.create(backup.as_restored(saved, space.name, backup.VELERO))
    space.wait_status(lambda got: got.condition("Ready").status == "True")

    space.delete("Secret", "db-kudo-ca")
    clock.advance(hours=49)
    space.wait_event("CertificateNotRenewed")
    assert data(space) == first and "db-kudo-ca" not in space.names("Secret")
    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "db-kudo-ca")
    assert replaced(space, first)["ca.crt"] != first["ca.crt"]
    assert after_on_renew(space) == ["reload"]
    space.wait_ready()


@pytest.mark.parametrize("style", backup.STYLES)
def test_a_restored_instance_waits_for_its_authority(cluster, handshake, space, style):
    first = install(space)
    cluster.settle()
    objects, new = backup.take(space), cluster.space()
    late = [each for each in objects if each["metadata"]["name"] == "db-kudo-ca"]
    backup.restore(new, [each for each in objects if each not in late], style)
    new.wait_message("db-kudo-ca")
    backup.restore(new, late, style)
    new.wait_status(lambda got: got.condition("Ready").status == "True")
    assert handshake(new.wait_for("Secret", "db-tls")["data"], first, "db.example")


def test_the_authority_is_kept_with_the_data(space):
    first = install(space, first=("claim", "certificate"), mount=DATA)
    space.wait_status(lambda got: got.claims)
    space.delete()
    space.wait_gone()
    space.apply(instance())
    space.wait_ready()
    assert data(space)["ca.crt"] == first["ca.crt"]


def test_a_preview_shows_new_names_and_no_key(kudo, space, tmp_path):
    file = tmp_path / "db.yaml"
    file.write_text("---\n".join(map(kyaml.dump, (package(), instance()))))
    shown = diff(kudo, "", "-f", file)
    assert "create: Secret db-tls" in shown and not space.names("Secret")
    install(space)
    assert "unchanged: Secret db-tls" in diff(kudo, "--instance db -p note=x")
    shown += (changed := diff(kudo, "--instance db -p names=[new.example]"))
    assert "new.example" in changed and "tls.key: (hidden, changed)" in changed
    assert "change: Deployment db" in changed
    assert base64.b64encode(b"-----BEGIN")[:12].decode() not in shown


def test_diff_shows_only_real_drift_of_the_secret(space, kudo):
    version = package()
    version["spec"]["drift"] = "report"
    space.apply(version, instance())
    space.wait_ready()
    issued = data(space)
    assert "no object differs" in diff(kudo, "--instance db", code=0)
    space.delete("Secret", "db-tls")
    shown = diff(kudo, "--instance db")
    assert "create: Secret db-tls" in shown and "tls.key: (hidden" in shown
    assert issued["ca.crt"] not in shown
