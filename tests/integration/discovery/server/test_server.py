"""`kudo discovery` behind a real API server, with the add-on's rights."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from kudo_py.discovery.routes import ROUTES
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.flags import FRONT_PROXY
from kudo_py.serving.certificates import Certificate
from tests.support.cluster import eventually
from tests.support.manifests import config_map, resource
from tests.support.servers.aggregated import (
    API_SERVICE,
    NAME,
    PREFIX,
    Server,
    ask,
    claiming_to_be_admin,
)
from tests.support.servers.installed import kubeconfig_as
from tests.support.space import Space

SECRET = "Secret", "kudo-discovery-certificate"
SETTINGS = "ConfigMap", "extension-apiserver-authentication"
ADMITTED, REFUSED = (200, "APIResourceList"), (401, "Status")
FUNCTIONS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: functions.serverless.example}
spec:
  group: serverless.example
  scope: Namespaced
  names: {kind: Function, plural: functions}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


def directly(server, identity=None):
    with server.connect(identity) as connection:
        return claiming_to_be_admin(connection)


def test_kubectl_and_kubernetes_own_controllers_go_on_working(cluster, space, server):
    def listed():
        done = space.kubectl("api-resources", "-o", "name", check=False)
        ours = {name for name in done.stdout.split() if name.endswith(".platform-as-code")}
        return not done.stderr and ours == {f"{name}.platform-as-code" for name in ROUTES}

    eventually(listed, "the routes in `kubectl api-resources`")
    for command in ("get all", "explain instance.spec", "explain pod -o plaintext-openapiv2"):
        assert "rror" not in space.kubectl(*command.split()).stderr
    assert not space.kubectl("apply", "-f", "-", text=config_map("owner")).stderr

    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner"}
    owner["uid"] = space.get("ConfigMap", "owner")["metadata"]["uid"]
    space.apply(resource("Secret", "", "v1", metadata={"name": "its", "ownerReferences": [owner]}))
    space.delete("ConfigMap", "owner")
    space.wait_gone("Secret", "its")
    space.delete("Namespace", space.name)
    space.wait_gone("Namespace", space.name)

    server.wait_line("asks for /openapi/v2")
    said = (cluster.control_plane.logs / "kube-apiserver.log").read_text().splitlines()
    faults = [line for line in said if "failed to download v1.platform-as-code" in line]
    assert all("ResponseCode: 503" in line for line in faults)  # Until a replica was ready.


def test_a_route_does_not_hide_another_products_kind_of_that_name(space):
    space.apply(FUNCTIONS)
    space.kubectl("wait", "--for=condition=Established", "crd/functions.serverless.example")
    space.kubectl("api-resources")  # Or kubectl goes by its cache.
    space.apply(resource("Function", "resize", "serverless.example/v1"))
    assert "resize" in space.kubectl("get", "functions").stdout


def test_kubectl_shows_a_refusals_reason_and_message(space):
    assert ask(space, "compostion", "--as=anyone").stderr == (
        'Error from server (NotFound): There is no route "compostion". '
        'Did you mean "composition"?\n'
    )
    posted = space.kubectl("create", "--raw", f"{PREFIX}/man", "-f", "-", text="{}", check=False)
    assert "(MethodNotAllowed): Every route is read with GET." in posted.stderr


def test_a_question_that_is_put_wrongly_gets_advice_and_no_other_answer(space):
    about = {"kind": "Pod", "instance": "*"}
    assert ask(space, "composition", "--request-timeout=10m", **about).stdout == "[]\n"
    assert ask(space, "composition", **about, namepsace=space.name).stderr == (
        'Error from server (BadRequest): There is no parameter "namepsace". '
        'Did you mean "namespace"?\n'
    )
    assert "The cluster has no kind" in ask(space, "man", kind="long" * 5000).stderr
    assert f'--raw "{PREFIX}/man?kind=KIND"' in ask(space, "man/Pod").stderr


def test_a_caller_may_be_in_hundreds_of_groups(space):
    groups = (f"--as-group=team-{number}" for number in range(500))
    assert json.loads(ask(space, "", "--as=ada", *groups).stdout)["kind"] == "APIResourceList"


def test_only_the_front_proxy_may_say_who_is_calling(cluster, server):
    plane = cluster.control_plane
    assert directly(server, plane.front_proxy.client(FRONT_PROXY)) == ADMITTED
    assert directly(server) == REFUSED
    assert directly(server, plane.front_proxy.client("another-proxy")) == REFUSED
    assert directly(server, plane.authority.client(FRONT_PROXY, ["system:masters"])) is None


def test_it_follows_the_front_proxys_authority_and_names(cluster, server, tmp_path):
    system, successor = Space(cluster, "kube-system"), Authority(tmp_path, "successor")
    before, identity = system.get(*SETTINGS)["data"], successor.client("next-proxy")
    key = "requestheader-client-ca-file"
    system.patch(*SETTINGS, {"data": {key: before[key] + successor.certificate.read_text()}})
    eventually(lambda: directly(server, identity) == REFUSED, "the new authority")
    names = {"requestheader-allowed-names": json.dumps([FRONT_PROXY, "next-proxy"])}
    system.patch(*SETTINGS, {"data": names})
    eventually(lambda: directly(server, identity) == ADMITTED, "the new name")

    with server.connect(identity) as kept_open:
        assert claiming_to_be_admin(kept_open) == ADMITTED
        system.patch(*SETTINGS, {"data": {key: before[key]}})
        eventually(lambda: directly(server, identity) is None, "the authority's withdrawal")
        assert claiming_to_be_admin(kept_open) is None
    assert ask(system, "").returncode == 0


@pytest.mark.parametrize(
    "right",
    [
        "impersonate users",
        "get pods --subresource=exec",
        "get nodes --subresource=proxy",
        "create secrets -n kudo-system",
        "patch apiservices/v1.apps",
    ],
)
def test_its_account_can_do_no_more_than_read(home, right):
    account = f"--as=system:serviceaccount:{NAME}:{NAME}"
    assert home.kubectl("auth", "can-i", *right.split(), account, check=False).stdout == "no\n"


@pytest.fixture
def second(home, server):
    replica = Server(home)
    replica.program = ["tests.support.odd_routes"]
    with replica:
        yield replica
        server.take_the_traffic()


def test_a_second_replica_from_start_to_stop(home, server, second, space):
    shared = home.get(*SECRET)["data"]
    second.take_the_traffic()
    assert home.get(*API_SERVICE)["spec"]["caBundle"] == shared["ca.crt"]
    assert "insecureSkipTLSVerify" not in home.get(*API_SERVICE)["spec"]
    assert home.get(*SECRET)["data"] == shared

    _reviews_name_the_whole_caller_and_are_not_repeated(space)

    with ThreadPoolExecutor() as pool:
        begun = pool.submit(ask, space, "held", namespace=space.name)
        second.wait_line(f"asks for {PREFIX}/held")
        server.take_the_traffic()
        second.process.send_signal(signal.SIGTERM)
        second.wait_line("Stopping")
        space.apply(config_map("go"))
        assert begun.result().stdout == "Finished."
    assert second.wait() == 0


def _reviews_name_the_whole_caller_and_are_not_repeated(space):
    space.kubectl("create", "rolebinding", "ada", "--clusterrole=admin", "--group=dépôt")
    extra = {"example.com/scopes": ["read", "write"]}
    config = json.loads(space.kubectl("config", "view", "--raw", "--flatten", "-ojson").stdout)
    user = {"as": "ada", "as-uid": "1815", "as-groups": ["dépôt"], "as-user-extra": extra}
    as_ada = f"--kubeconfig={kubeconfig_as(space, config['users'][0]['user'] | user)}"
    reply = eventually(
        lambda: ask(space, "reviews", as_ada, namespace=space.name).stdout, "reviews"
    )
    caller = {"user": "ada", "uid": "1815", "groups": ["dépôt", "system:authenticated"]}
    common = {"verb": "get", "version": "v1", "namespace": space.name}
    assert json.loads(reply) == [
        caller | {"extra": extra, "resourceAttributes": common | about}
        for about in (
            {"group": "rbac.authorization.k8s.io", "resource": "roles", "name": "a,b=c"},
            {"resource": "namespaces", "name": space.name},
        )
    ]


def test_a_certificate_that_is_due_is_renewed_published_and_served(home, server):
    due = Certificate.issue([f"{NAME}.{NAME}.svc"], datetime.now(UTC) - timedelta(days=70))
    old = home.get(*SECRET)["data"]["tls.crt"], due.data["tls.crt"]
    home.patch(*SECRET, {"data": due.data})
    data = home.wait_for(*SECRET, lambda got: got["data"]["tls.crt"] not in old)["data"]
    home.wait_for(*API_SERVICE, lambda got: got["spec"]["caBundle"] == data["ca.crt"])
    eventually(lambda: directly(server) == REFUSED, "a certificate of that bundle")
    eventually(lambda: not ask(home, "").returncode, "an answer")
