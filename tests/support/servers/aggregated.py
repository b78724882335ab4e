"""deploy/discovery, with its pods as processes on loopback and its Service pointed at one."""

import http.client
import json
import ssl
from base64 import b64decode
from contextlib import closing
from urllib.parse import urlencode

from kudo_py import kyaml
from kudo_py.installation.manifests import container_of
from tests.support.cluster import PATIENCE, Controller, eventually
from tests.support.paths import REPOSITORY
from tests.support.servers.installed import Replica, free_port, kubeconfig_as
from tests.support.space import Space

NAME = "kudo-discovery"
ADD_ON = REPOSITORY / "deploy/discovery"
PREFIX = "/apis/platform-as-code/v1"
API_SERVICE = "apiregistration.k8s.io/v1/APIService", "v1.platform-as-code"


def ask(space, route, *flags, **parameters):
    """kubectl's result, whether it fails or not."""
    path = f"{PREFIX}/{route}?{urlencode(parameters)}"
    return space.kubectl("get", "--raw", path, *flags, check=False)


def is_available(api_service):
    conditions = api_service.get("status", {}).get("conditions", ())
    return [each["status"] for each in conditions] == ["True"]


def install(cluster):
    """All but the APIService, or the API server would call an address that is not the tests'."""
    home = Space(cluster, NAME)
    built = home.kubectl("kustomize", ADD_ON).stdout
    objects = kyaml.load_all(built, source="the add-on")
    for each in objects:
        if each["kind"] == "Deployment":
            each["spec"]["replicas"] = 0
        elif each["kind"] == "Service":
            each["spec"] = {"type": "ExternalName", "externalName": "127.0.0.1"}
    items = [each for each in objects if each["kind"] != "APIService"]
    listed = {"apiVersion": "v1", "kind": "List", "items": items}
    assert not home.kubectl("apply", "-f", "-", text=json.dumps(listed)).stderr  # No warning.
    return home


class Server(Controller):
    command, greeting = "discovery", "Discovery is listening"
    fetch = Replica.fetch

    def __init__(self, home):
        self.home, self.http, self.port = home, free_port(), free_port()
        flags = [
            flag.replace("=:8080", f"=127.0.0.1:{self.http}").replace(
                "=:9443", f"=127.0.0.1:{self.port}"
            )
            for flag in container_of(home.get("Deployment", NAME))["args"][1:]
        ]
        token = home.kubectl("create", "token", NAME).stdout.strip()
        super().__init__(kubeconfig_as(home, {"token": token}), *flags, "--v=1")

    def take_the_traffic(self):
        """It writes the whole manifest, and so wipes the caBundle, as a GitOps tool may."""
        manifest = kyaml.load((ADD_ON / "5-api-service.yaml").read_text(), source="the add-on")
        manifest["spec"]["service"]["port"] = self.port
        verb = "replace" if self.home.get(*API_SERVICE) else "create"
        self.home.kubectl(verb, "-f", "-", text=json.dumps(manifest))
        eventually(lambda: self.fetch("/readyz")[0] == 200, "the server to be ready")
        self.home.wait_for(
            *API_SERVICE, lambda got: "caBundle" in got["spec"] and is_available(got)
        )
        eventually(lambda: not ask(self.home, "").returncode, "the API server to pass requests on")

    def connect(self, identity=None):
        """Straight to it, trusting only the APIService's caBundle."""
        bundle = b64decode(self.home.get(*API_SERVICE)["spec"]["caBundle"]).decode()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname = False
        tls.load_verify_locations(cadata=bundle)
        if identity:
            tls.load_cert_chain(identity.certificate, identity.key)
        return closing(
            http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=PATIENCE)
        )


def claiming_to_be_admin(connection):
    """The reply's code and kind, or None if the connection is ended."""
    claims = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
    try:
        connection.request("GET", PREFIX, headers=claims)
        reply = connection.getresponse()
        return reply.status, json.load(reply)["kind"]
    except (ssl.SSLError, ConnectionError):
        return None
