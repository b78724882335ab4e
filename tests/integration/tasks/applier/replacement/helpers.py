"""A package with one parameter, `v`, and templates that change with it."""

from contextlib import contextmanager

from tests.support.manifests import instance, operator_version, plan, workload

SET, CLAIM = "StatefulSet", "PersistentVolumeClaim"
RBAC = "rbac.authorization.k8s.io/v1"
REPLACE = 'annotations: {kudo.dev/replace: "true"}'
FAILS_AT_2 = workload(
    "Job", "check", state='{{ "fail" if params.v == 2 else "ready" }}', spec="backoffLimit: 0"
)


def package(*templates, rollback=False):
    named = {f"t{index}": text for index, text in enumerate(templates)}
    deploy = plan(*named, **({"onFailure": "rollback"} if rollback else {}))
    declared = [{"name": "v", "value-type": "integer"}, {"name": "other", "default": ""}]
    return operator_version(named, {"deploy": deploy}, declared)


def install(space, *templates, **options):
    space.apply(package(*templates, **options), instance(v=1))
    return space.wait_ready()


def update(space, v=2, **more):
    space.apply(instance(v=v, **more))
    return space.wait_ready()


def refusal(space, v=2):
    space.apply(instance(v=v))
    return space.wait_stalled().message


def rolled_back(space):
    space.apply(instance(v=2))
    status = space.wait_status(lambda got: got.run.plan == "rollback" and not got.active_run)
    assert status.run.status == "COMPLETE", status.run.message


def uid(space, kind, name="db"):
    return space.get(kind, name)["metadata"]["uid"]


def uids(space, kind):
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in space.list(kind)}


def claim_template(name="data", size="{{ params.v }}Gi", more=""):
    spec = f'accessModes: [ReadWriteOnce], resources: {{requests: {{storage: "{size}"}} }}, {more}'
    return f"{{metadata: {{name: {name}}}, spec: {{ {spec} }} }}"


def stateful_set(*claims, spec="", metadata="", app="db"):
    return f"""
        apiVersion: apps/v1
        kind: StatefulSet
        metadata:
          name: db
          {metadata}
        spec:
          {spec}
          selector: {{matchLabels: {{app: "{app}"}} }}
          volumeClaimTemplates: [{", ".join(claims or [claim_template()])}]
          template:
            metadata: {{labels: {{app: "{app}"}} }}
            spec: {{containers: [{{name: main, image: "app:1"}}]}}
        """


@contextmanager
def held_in_deletion(space, kind, name="db"):
    """The object cannot go until the block ends, or calls what it is given."""
    hold, held = ["example.com/hold"], [True]

    def release():
        if held and held.pop():
            space.wait_for(kind, name, lambda got: got["metadata"]["finalizers"] == hold)
            space.patch(kind, name, {"metadata": {"finalizers": None}})

    space.patch(kind, name, {"metadata": {"finalizers": hold}})
    yield release
    release()


def with_account(body, account):
    return body | {"spec": body["spec"] | {"serviceAccountName": account}}
