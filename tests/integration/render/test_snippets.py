from tests.support.manifests import instance, operator_version, resource

EVERYTHING = """
    {% import "kudo/v1" as kudo %}
    {{ kudo.headless_service(name, {"app": name}, {"peer": 2380}) }}
    ---
    {{ kudo.disruption_budget(name, {"app": name}, max_unavailable="50%") }}
    ---
    {% call kudo.job(user=999, name="once") %}
    containers:
      - name: main
        image: app:1
        args: {{ kudo.peers(name, 2) }}
        startupProbe: {{ kudo.probe(["true"], failures=9) }}
        readinessProbe: {{ kudo.probe(port=80, path="/") }}
        livenessProbe: {{ kudo.probe(port=80) }}
    {% endcall %}
    """


def test_the_snippets_are_admitted_in_a_restricted_namespace(space):
    namespace = resource("Namespace", space.name, "v1")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    space.apply(namespace, operator_version({"all": EVERYTHING}), instance())

    space.wait_ready()

    assert space.get("Job", "once")["status"]["succeeded"] == 1
    assert space.get("Service")["spec"]["clusterIP"] == "None"
    assert space.get("policy/v1/PodDisruptionBudget")["spec"]["maxUnavailable"] == "50%"
