"""The Pipe task, reading real files from a real container."""

import base64
import hashlib

import pytest

from tests.support.manifests import instance, operator_version, plan

MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout tls.key -out tls.crt"
)
HANDSHAKE = """
    apiVersion: batch/v1
    kind: Job
    metadata: {name: handshake}
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: python:3.11-slim
              command:
                - bash
                - -ec
                - |
                  openssl s_server -www -accept 8443 -key /key/tls.key -cert /cert/tls.crt &
                  until (: </dev/tcp/127.0.0.1/8443) 2>/dev/null; do kill -0 $!; sleep 0.1; done
                  openssl s_client -connect 127.0.0.1:8443 -CAfile /cert/tls.crt \\
                    -verify_return_error -verify_hostname localhost </dev/null
              volumeMounts: [{name: key, mountPath: /key}, {name: cert, mountPath: /cert}]
          volumes:
            - {name: key, secret: {secretName: "{{ pipes.key }}"}}
            - {name: cert, configMap: {name: "{{ pipes.cert }}"}}
    """


def piping(script, *entries, **later_steps):
    pod = f"""
        apiVersion: v1
        kind: Pod
        spec:
          volumes: [{{name: out, emptyDir: {{}}}}]
          initContainers:
            - name: make
              image: python:3.11-slim
              workingDir: /out
              command: [sh, -ec, "{script}"]
              volumeMounts: [{{name: out, mountPath: /out}}]
        """
    task = {"name": "make", "kind": "Pipe", "spec": {"pod": "pod.yaml", "pipe": entries}}
    plans = {"deploy": plan("make", *later_steps)}
    return operator_version({"pod": pod, **later_steps}, plans, tasks=[task])


def entry(key, kind, name, field="file"):
    return {"key": key, "kind": kind, field: f"/out/{name}"}


def test_the_next_step_serves_tls_with_a_piped_certificate(space):
    entries = entry("key", "Secret", "tls.key"), entry("cert", "ConfigMap", "tls.crt")
    space.apply(piping(MAKE_CERTIFICATE, *entries, handshake=HANDSHAKE), instance())
    space.wait_ready()
    assert "Verify return code: 0 (ok)" in space.kubectl("logs", "job/handshake").stdout
    space.wait_gone("Pod", "db.deploy.main.make.make.pipepod")


def test_a_large_binary_file_arrives_whole(space):
    script = "head -c 900000 /dev/urandom > blob; echo SUM=$(sha256sum < blob) > facts"
    entries = entry("blob", "Secret", "blob"), entry("facts", "ConfigMap", "facts", "envFile")
    space.apply(piping(script, *entries), instance())
    space.wait_ready()
    blob = base64.b64decode(space.get("Secret", "db.deploy.main.make.make.blob")["data"]["blob"])
    facts = space.get("ConfigMap", "db.deploy.main.make.make.facts")["data"]
    assert facts == {"SUM": f"{hashlib.sha256(blob).hexdigest()} -"}


@pytest.mark.parametrize(
    ("script", "complaint"),
    [("true", "no readable file /out/big"), ("head -c 2000000 /dev/zero > big", "over 1 MiB")],
)
def test_a_file_that_cannot_be_kept_fails_the_plan(space, script, complaint):
    space.apply(piping(script, entry("big", "Secret", "big")), instance())
    assert complaint in space.wait_stalled().message
    assert not space.names("Secret")
