"""One tenant cannot stop the rest."""

import asyncio
import base64
import socket
import ssl
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime

from aiohttp import web

from kudo_py.controller.cache.plan_runs import PlanRuns
from kudo_py.controller.cache.stores import INSTANCES, Instances
from kudo_py.controller.cache.watches import WatchPool
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import WorkQueue
from kudo_py.kube.watch import small_pages
from kudo_py.serving.certificates import Certificate
from kudo_py.serving.ports import serving
from tests.support.cluster import eventually
from tests.support.manifests import config_map, instance, operator_version, plan, plan_run, resource

LARGE = "x" * 500_000


@contextmanager
def slow_webhook(cluster, spaces, resources):
    """Holds what the controller creates there, for the 30 s that a webhook may take. Gives the
    requests that it holds."""
    held, release = [], asyncio.Event()

    async def review(request):
        asked = (await request.json())["request"]
        held.append(request)
        if not asked["dryRun"]:
            await release.wait()
        verdict = {"response": {"uid": asked["uid"], "allowed": True}}
        version = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        return web.json_response(version | verdict)

    async def close():
        release.set()
        await running.aclose()

    certificate = Certificate.issue(["127.0.0.1"], datetime.now(UTC))
    certificate.load_into(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    running, names = AsyncExitStack(), [each.name for each in spaces]
    cluster.run(running.enter_async_context(serving(address, [web.post("/", review)], tls)))
    selector = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"]}
    webhook = {
        "name": "slow.example.com",
        "timeoutSeconds": 30,
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {
            "url": f"https://127.0.0.1:{address[1]}/",
            "caBundle": base64.b64encode(certificate.pem).decode(),
        },
        "namespaceSelector": {"matchExpressions": [selector]},
        "rules": [rule | {"resources": [*resources, "serviceaccounts"]}],
    }
    version, kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    spaces[0].apply(resource(kind, names[0], version, webhooks=[webhook]))
    try:
        probe = "create", "serviceaccount", "probe", "--dry-run=server"
        eventually(lambda: spaces[0].kubectl(*probe) and held, "the webhook")
        held.clear()
        yield held
    finally:
        spaces[0].delete(f"{version}/{kind}", names[0])
        cluster.run(close())


def test_namespaces_with_slow_writes_do_not_hold_up_another(cluster, space):
    """They have 48 reconciles under way, and wait to write a snapshot."""
    slow = [cluster.space() for _ in range(3)]
    with slow_webhook(cluster, slow, ["controllerrevisions"]) as held:
        for each in slow:
            each.apply(operator_version(), *(instance(f"db-{number}") for number in range(16)))
        eventually(lambda: len(held) >= len(slow), "the slow writes")
        space.apply(operator_version(), instance())
        space.wait_ready()
        assert not any(each.names("ControllerRevision") for each in slow)


def test_namespaces_with_slow_events_do_not_hold_up_anothers(cluster, space):
    slow = [cluster.space() for _ in range(4)]
    with slow_webhook(cluster, slow, ["events"]) as held:
        for each in slow:
            each.apply(operator_version(), instance())
        eventually(lambda: len(held) >= len(slow), "the slow events")
        space.apply(operator_version(), instance())
        space.wait_event("PlanFinished")
        assert not any(each.names("Event") for each in slow)


def test_an_oversized_instance_with_no_version_is_told_the_limit_and_not_kept(space):
    space.apply(instance(large=LARGE))
    assert "take 488 KiB, and the limit is 384 KiB" in space.wait_stalled().message
    store = Instances(WorkQueue(1), "")
    store.put(space.get("Instance"))
    assert len(store.get((space.name, "db")).model_dump_json()) < 5000


def test_an_oversized_plan_run_with_no_instance_is_told_the_limit_and_not_kept(cluster, space):
    space.apply(plan_run("backup", inputs={f"key-{number}": 1 for number in range(5000)}))
    status = space.wait_plan_run()
    assert status.reason == "InvalidInput"
    assert "the limit is 8192" in status.message
    store = PlanRuns(WatchPool(cluster.client, Liveness()), WorkQueue(1), "")
    store.put(space.get("PlanRun", "run"))
    assert len(repr(store.for_instance((space.name, "db")))) < 5000


def test_an_installed_instance_is_still_reconciled_with_an_oversized_spec(space):
    templates = {
        "c": config_map(value="{{ params.text }}"),
        "backup": config_map("backup", "{{ params.text }}"),
        "farewell": config_map("farewell", "{{ params.text }}", '{kudo.dev/keep: "true"}'),
    }
    plans = {"deploy": plan("c"), "backup": plan("backup"), "cleanup": plan("farewell")}
    parameters = [{"name": "text"}, {"name": "password", "generate": True}]
    space.apply(operator_version(templates, plans, parameters), instance(text="a"))
    generated = space.wait_ready().generated
    space.apply(instance(text=LARGE))
    assert "the limit is 384 KiB" in space.wait_stalled().message

    space.apply(plan_run("backup"))
    assert space.wait_plan_run().status == "COMPLETE"
    assert space.value("backup") == "a"
    space.delete("ConfigMap")
    space.wait_value("a")
    assert space.status().generated == generated
    assert space.get("Instance")["spec"]["parameters"] == {"text": LARGE}
    space.delete()
    space.wait_gone()
    assert space.value("farewell") == "a"


def test_large_objects_are_listed_a_few_at_a_time(cluster, space):
    space.apply(*(instance(f"db-{number}", large=LARGE) for number in range(12)))

    async def sizes():
        def fetch(query, size):
            path = INSTANCES.path(space.name)
            return cluster.client.get_if_within(path, query, size, "application/json")

        return [len(page["items"]) async for page in small_pages(fetch, {})]

    pages = cluster.run(sizes())
    assert sum(pages) == 12
    assert max(pages) <= 8
    with cluster.controller.down():
        space.apply(operator_version(), instance("last"))
    space.wait_ready("last")
    space.kubectl("delete", "instances", "--all")
