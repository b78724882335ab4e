"""An OperatorVersion with a Pipe task."""

from tests.support.manifests import (
    POD_STATE,
    config_map,
    operator_version,
    plan,
)

ARTIFACT = "db.deploy.main.makekey.makekey.key"


def piping(state="ready", *entries):
    pod = f"""
        apiVersion: v1
        kind: Pod
        metadata:
          labels: {{app: maker}}
          annotations: {{{POD_STATE}: {state}}}
        spec:
          volumes: [{{name: out, emptyDir: {{}}}}]
          initContainers:
            - {{name: make, image: app:1, volumeMounts: [{{name: out, mountPath: /out}}]}}
        """
    entries = [{"file": "/out/tls.key", "kind": "Secret", "key": "key"}, *entries]
    task = {"name": "make-key", "kind": "Pipe", "spec": {"pod": "pod.yaml", "pipe": entries}}
    templates = {"pod": pod, "user": config_map(value="{{ pipes.key }}")}
    return operator_version(templates, {"deploy": plan("make-key", "user")}, tasks=[task])
