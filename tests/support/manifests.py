"""Short ways to write the resources that tests need."""

from textwrap import dedent

API_VERSION = "kudo.dev/v1beta1"
HOLD, FAIL, READY = "hold", "fail", "ready"
POD_STATE = "sandbox.kudo.dev/state"
LOAD_BALANCER = """
    apiVersion: v1
    kind: Service
    metadata: {name: db}
    spec: {type: LoadBalancer, ports: [{port: 80}]}
    """
LOAD_BALANCER_ADDRESS = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}


def plan(*steps, strategy="serial", **fields):
    """One phase. A step is the name of its one task, a list of names, or from `step`."""
    return {"phases": [phase("main", *steps, strategy=strategy)], **fields}


def phase(name, *steps, strategy="serial"):
    steps = [each if isinstance(each, dict) else step(each) for each in steps]
    return {"name": name, "strategy": strategy, "steps": steps}


def step(tasks, **fields):
    names = [tasks] if isinstance(tasks, str) else tasks
    return {"name": "-".join(names), "tasks": names, **fields}


def operator_version(
    templates=None, plans=None, parameters=(), tasks=(), version="1", engine="jinja", **fields
):
    """Each template `x` gets the tasks `x` (Apply) and `delete-x`; `done` and `never` are Dummy.

    Without `plans`, `deploy` applies the templates one after another.
    """
    templates = templates or {}
    made = [
        {"name": prefix + name, "kind": kind, "spec": {"resources": [f"{name}.yaml"]}}
        for name in templates
        for prefix, kind in (("", "Apply"), ("delete-", "Delete"))
    ]
    spec = {
        "operator": {"name": "app"},
        "version": version,
        "templates": {f"{name}.yaml": dedent(text) for name, text in templates.items()},
        "parameters": list(parameters),
        "tasks": [*made, dummy("done", done=True), dummy("never"), *tasks],
        "plans": plans or {"deploy": plan(*templates)},
        **fields,
    }
    if engine:
        spec["templateEngine"] = engine
    return resource("OperatorVersion", f"app-{version}", spec=spec)


def dummy(name, **spec):
    return {"name": name, "kind": "Dummy", "spec": spec}


def exec_task(name, *command, **spec):
    return {"name": name, "kind": "Exec", "spec": {"command": command, **spec}}


def instance(name="db", version="1", request=None, **parameters):
    spec = {"operatorVersion": {"name": f"app-{version}"}, "parameters": parameters}
    return resource("Instance", name, spec=spec | ({"planExecution": request} if request else {}))


def plan_run(plan, name="run", instance="db", **spec):
    return resource("PlanRun", name, spec={"instance": instance, "plan": plan, **spec})


def resource(kind, name, api_version=API_VERSION, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def config_map(name="{{ name }}", value="x", annotations="{}"):
    return f"""
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {name}
          annotations: {annotations}
        data:
          value: "{value}"
        """


def workload(kind, name="{{ name }}", state=READY, image="app:1", spec="", pod_spec=""):
    """`spec` and `pod_spec` are one more line of YAML each."""
    is_job = kind == "Job"
    return f"""
        apiVersion: {"batch/v1" if is_job else "apps/v1"}
        kind: {kind}
        metadata:
          name: {name}
        spec:
          {spec}
          {"" if is_job else f'selector: {{matchLabels: {{app: "{name}"}}}}'}
          template:
            metadata:
              labels:
                app: {name}
              annotations:
                {POD_STATE}: {state}
            spec:
              {pod_spec}
              restartPolicy: {"Never" if is_job else "Always"}
              containers:
                - name: main
                  image: {image}
        """


def claim(name="{{ name }}", annotations="{}", spec=""):
    return f"""
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata:
          name: {name}
          annotations: {annotations}
        spec:
          {spec}
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 1Gi
        """


def cluster_role(name="{{ namespace }}-{{ name }}"):
    return f"""
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata:
          name: {name}
        """


def needs(version, name="dep", **spec):
    """The task that installs `app-<version>`."""
    spec = {"package": "app", "operatorVersion": version, **spec}
    return {"name": name, "kind": "KudoOperator", "spec": spec}
