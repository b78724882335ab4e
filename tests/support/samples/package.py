"""A small package that tests write to disk, edited as each needs."""

import json

FILES = {
    "operator.yaml": """\
name: web
operatorVersion: 1.0.0
appVersion: 1.10
templateEngine: jinja
tasks:
  - name: config
    kind: Apply
    spec:
      resources: [config.yaml]
  - name: server
    kind: Apply
    spec:
      resources: [server.yaml]
plans:
  deploy:
    phases:
      - name: main
        steps:
          - name: config
            tasks: [config]
          - name: server
            tasks: [server]
  relabel:
    strategy: parallel
    phases:
      - name: main
        steps:
          - name: config
            tasks: [config]
""",
    "params.yaml": """\
parameters:
  - name: greeting
    default: hello
  - name: replicas
    type: integer
    default: 1
  - name: labels
    type: map
    default: {tier: front}
    trigger: relabel
  - name: image
    default: web:1
  - name: state
    default: ready
    enum: [ready, hold, fail]
""",
    "templates/config.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
  labels: {{ params.labels }}
data:
  greeting: {{ params.greeting }}
  page: |
    above
    ---
    below
""",
    "templates/server.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name }}
spec:
  replicas: {{ params.replicas }}
  selector:
    matchLabels: {app: "{{ name }}"}
  template:
    metadata:
      labels: {app: "{{ name }}"}
      annotations:
        sandbox.kudo.dev/state: {{ params.state }}
    spec:
      containers:
        - name: web
          image: {{ params.image }}
""",
}

PUBLISHABLE = "templateEngine: jinja", "templateEngine: jinja\nkubernetesVersion: 1.16.0"


def write_package(folder, *edits, files=None):
    """Each edit replaces a text wherever it occurs. In `files`, None leaves a file out."""
    texts = FILES
    for old, new in edits:
        assert any(old in text for text in texts.values()), f"{old!r} is in no file"
        texts = {name: text.replace(old, new) for name, text in texts.items()}
    for name, content in (texts | (files or {})).items():
        if content is not None:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_needing(folder, *specs, name=None, version="1.0.0", params="[]", files=None, more=""):
    """A package, named as its folder, that deploys a child for each KudoOperator task's spec."""
    tasks = [{"name": "idle", "kind": "Dummy", "spec": {"done": True}}]
    tasks += [{"name": f"t{n}", "kind": "KudoOperator", "spec": s} for n, s in enumerate(specs)]
    step = {"name": "all", "tasks": [task["name"] for task in tasks]}
    plans = {"deploy": {"phases": [{"name": "main", "steps": [step]}]}}
    operator = f"name: {name or folder.name}\noperatorVersion: {version}\n{more}\n"
    operator += "" if "kubernetesVersion" in more else "kubernetesVersion: 1.16.0\n"
    operator += f"tasks: {json.dumps(tasks)}\nplans: {json.dumps(plans)}\n"
    own = {"operator.yaml": operator, "params.yaml": f"parameters: {params}"}
    return write_package(folder, files=dict.fromkeys(FILES) | own | (files or {}))


def with_parameter(declaration):
    """An edit that declares one more parameter, on line 2 of params.yaml."""
    return "parameters:\n", f"parameters:\n  - {declaration}\n"


def write_flavour(folder, more="", base="../web", params=None, **templates):
    """Named as its folder. `more` starts on line 4 of operator.yaml, and `params` on line 2."""
    head = f"name: {folder.name}\noperatorVersion: 2.0.0\nextends: {{package: {base}}}\n"
    own = {"operator.yaml": head + more, "params.yaml": params and f"parameters:\n{params}"}
    own |= {f"templates/{name}.yaml": text for name, text in templates.items()}
    return write_package(folder, files=dict.fromkeys(FILES) | own)


QUEUES = with_parameter("{name: queues, type: array, default: []}")


def executing(text, pod="web"):
    return f"kind: Exec, spec: {{pod: '{pod}', command: [echo, '{text}']}}"


def with_task(task, step="forEach: params.queues"):
    return (
        ("tasks:\n  - name: config", f"tasks:\n  - {{name: queue, {task}}}\n  - name: config"),
        ("  relabel:", f"          - {{name: queues, tasks: [queue], {step}}}\n  relabel:"),
    )
