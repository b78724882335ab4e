"""How each program of the control plane is configured. Paths are relative to its directory."""

from collections.abc import Mapping
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.sandbox.certificates import Authority, KeyPair

Flags = Mapping[str, object]

LOOPBACK = "127.0.0.1"
FRONT_PROXY = "front-proxy-client"

# etcd checks no credentials, so it gets no port: only a socket in a private directory. It wants
# the socket's name to look like an address. A relative name escapes the 108-byte limit on paths.
ETCD_SOCKET = "etcd-client:0"
_ETCD_URL, _ETCD_PEER_URL = f"unix://{ETCD_SOCKET}", "unix://etcd-peer:0"

ETCD: Flags = {
    "data-dir": "etcd",
    "listen-client-urls": _ETCD_URL,
    "advertise-client-urls": _ETCD_URL,
    "listen-peer-urls": _ETCD_PEER_URL,
    "initial-advertise-peer-urls": _ETCD_PEER_URL,
    "initial-cluster": f"default={_ETCD_PEER_URL}",
    "unsafe-no-fsync": "true",
    # Even a lone member waits for an election before it serves.
    "heartbeat-interval": 20,
    "election-timeout": 100,
}

# One line a request. A watch is logged as it starts, since it may never end.
AUDIT_POLICY: Json = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "Metadata", "verbs": ["watch"], "omitStages": ["ResponseComplete"]},
        {"level": "Metadata", "omitStages": ["ResponseStarted"]},
    ],
}


def api_server(port: int, authority: Path, serving: KeyPair, signing_key: Path) -> Flags:
    return {
        "etcd-servers": _ETCD_URL,
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "endpoint-reconciler-type": "none",  # It refuses to advertise loopback.
        "secure-port": port,
        "permit-port-sharing": "true",  # With the socket that reserves the port.
        "tls-cert-file": serving.certificate,
        "tls-private-key-file": serving.key,
        "client-ca-file": authority,
        "anonymous-auth": "false",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": signing_key,
        "service-account-signing-key-file": signing_key,
        # The server calls a webhook's Service, and must not reach a real network by that.
        "service-cluster-ip-range": "127.96.0.0/16",
        "allow-privileged": "true",
        # Only the node lifecycle controller would lift the taint that this puts on a new node.
        "disable-admission-plugins": "TaintNodesByCondition",
        # Or a command with input reaches the node as SPDY, which the simulated one cannot speak.
        "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
    }


def aggregation(authority: Authority) -> Flags:
    """Return the front proxy's flags as kubeadm sets them, with an authority of its own."""
    proxy = authority.client(FRONT_PROXY)
    return {
        "proxy-client-cert-file": proxy.certificate,
        "proxy-client-key-file": proxy.key,
        "requestheader-client-ca-file": authority.certificate,
        "requestheader-allowed-names": FRONT_PROXY,
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-uid-headers": "X-Remote-Uid",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    }


def node_access(authority: Authority) -> Flags:
    """Return the flags by which the API server proves itself to the node."""
    client = authority.client("kube-apiserver-kubelet-client")
    return {"kubelet-client-certificate": client.certificate, "kubelet-client-key": client.key}


def auditing(policy: Path, log: Path) -> Flags:
    return {
        "audit-policy-file": policy,
        "audit-log-path": log,
        "audit-log-mode": "blocking",
        "audit-log-maxsize": 1_000_000,  # Megabytes; zero would rotate at 100.
    }


def scheduler(kubeconfig: Path) -> Flags:
    return _client(kubeconfig)


def controller_manager(kubeconfig: Path, authority: Path, signing_key: Path) -> Flags:
    return {
        **_client(kubeconfig),
        # Without it a node needs no heartbeat, and keeps its pods while the laptop sleeps.
        "controllers": "*,-node-lifecycle-controller",
        "root-ca-file": authority,
        "service-account-private-key-file": signing_key,
        "flex-volume-plugin-dir": "volume-plugins",  # Or it makes one under /usr.
    }


def environment(ours: Mapping[str, str]) -> dict[str, str]:
    """Return the programs' environment. Only GOGC is inherited: an ETCD_* or a proxy would harm."""
    return {"ETCD_UNSUPPORTED_ARCH": "arm64", "GOGC": ours.get("GOGC", "")}


def command_line(program: Path, flags: Flags) -> list[str]:
    return [str(program), *(f"--{name}={value}" for name, value in flags.items())]


def _client(kubeconfig: Path) -> Flags:
    return {
        "kubeconfig": kubeconfig,
        "secure-port": 0,
        "leader-elect": "false",
        "kube-api-qps": 1000,
        "kube-api-burst": 2000,
        "feature-gates": "WatchListClient=false",  # etcd 3.4 cannot stream lists.
    }
