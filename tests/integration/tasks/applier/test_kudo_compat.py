"""What KUDO let packages and people do, and server-side apply or ownership would refuse."""

from kudo_py.api import well_known
from tests.support.manifests import cluster_role, config_map, instance, operator_version, plan

ACCOUNT = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"
SERVICE = """
    apiVersion: v1
    kind: Service
    metadata: {name: db}
    spec: {selector: {app: db}, ports: [{port: 80, targetPort: metrics}]}
    """
SERVER = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          imagePullSecrets: [{name: a}, {name: a}]
          hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]
          containers:
            - name: main
              image: app:1
              env: [{name: A, value: x}, {name: A, value: z}]
              ports: [{containerPort: 90, name: web}, {containerPort: 90, name: metrics}]
              livenessProbe: {httpGet: {port: metrics}}
    """


def test_instances_share_what_is_the_same_and_neither_deletes_it(space):
    templates = {
        "role": cluster_role(space.name),
        "account": ACCOUNT,
        "settings": config_map("settings", "{{ .Params.X }}"),
    }
    shared = [("ClusterRole", space.name), ("ServiceAccount", "app"), ("ConfigMap", "settings")]
    space.apply(operator_version(templates, parameters=[{"name": "X"}], engine="go"))
    space.apply(instance("first", X="1"))
    space.wait_ready("first")

    space.apply(instance("second", X="2"))
    space.wait_message("it differs in data.value", "second")
    assert space.value("settings") == "1"
    space.apply(instance("second", X="1"))
    assert not space.wait_ready("second").inventory
    space.wait_event("ObjectShared", "ServiceAccount app")

    space.apply(instance("first", X="1", request={"planName": "deploy", "uid": "again"}))
    assert not space.wait_ready("first").condition("Drifted")
    space.delete(name="first")
    space.wait_gone(name="first")
    space.apply(instance("second", X="1", request={"planName": "deploy", "uid": "alone"}))
    assert space.wait_ready("second").run.uid == "alone"
    space.delete(name="second")
    space.wait_gone(name="second")
    for kind, name in shared:
        metadata = space.get(kind, name)["metadata"]
        assert (metadata["labels"][well_known.INSTANCE], metadata.get("ownerReferences")) == (
            "first",
            None,
        )


def test_duplicates_are_merged_and_a_service_is_never_shared(space):
    space.apply(operator_version({"service": SERVICE, "server": SERVER}, engine="go"), instance())
    space.wait_ready()
    pod = space.get("Deployment")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert pod["hostAliases"] == [{"ip": "10.0.0.1", "hostnames": ["a", "b"]}]
    assert container["env"] == [{"name": "A", "value": "z"}]
    assert container["livenessProbe"]["httpGet"]["port"] == 90
    assert space.get("Service")["spec"]["ports"][0]["targetPort"] == 90
    space.wait_event("DuplicateEntry", 'The name "metrics" is lost')

    space.apply(instance("second"))
    space.wait_message("A Service is never shared", "second")


def test_a_terminal_status_cancels_its_own_request_and_not_the_next(space):
    def ask(**fields):
        space.patch("Instance", "db", {"spec": {"planExecution": fields}})
        return space.wait_status(lambda got: got.run).run

    space.apply(
        operator_version(plans={"deploy": plan("done"), "stuck": plan("never")}), instance()
    )
    space.wait_ready()
    assert space.get("Instance")["spec"]["planExecution"] == {}
    assert not ask(planName="stuck", uid="1").reason
    assert ask(status="FATAL_ERROR").reason == "Cancelled"
    ask(uid="2")
    space.cluster.settle()
    assert space.status().active_run.uid == "2"
    assert not ask(status="IN_PROGRESS").reason
    assert ask(status="FATAL_ERROR").reason == "Cancelled"
