"""The token service of a registry, as Docker Hub and most others have one."""

import json
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from kudo_py.sandbox.certificates import Authority
from tests.support.servers.registry import PASSWORD, USER
from tests.support.servers.site import reply

REFRESH_TOKEN = "from-a-browser"
_BASIC = f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"


class TokenService:
    """Anyone may pull. USER, or whoever has REFRESH_TOKEN, may also push."""

    def __init__(self, site, folder):
        authority = Authority(folder)
        self._signer = authority.client("tokens")
        site.answers["/token"] = self._answer
        names = {"realm": f"{site.url}/token", "service": "registry", "issuer": "tests"}
        self.auth = {"token": names | {"rootcertbundle": str(authority.certificate)}}

    def _answer(self, request):
        form = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        asked = parse_qs(form or urlsplit(request.path).query)
        proof = request.headers["Authorization"] or asked.get("refresh_token", [None])[0]
        if proof not in (None, _BASIC, REFRESH_TOKEN):
            return reply(request, status=401)
        kind, name, actions = asked["scope"][0].split(":")
        granted = [action for action in actions.split(",") if proof or action == "pull"]
        access = [{"type": kind, "name": name, "actions": granted}]
        claims = {"iss": "tests", "aud": asked["service"][0], "exp": int(time.time()) + 3600}
        token = self._signed(claims | {"access": access})
        return reply(request, json.dumps({"access_token" if form else "token": token}).encode())

    def _signed(self, claims):
        chain = ["".join(self._signer.certificate.read_text().splitlines()[1:-1])]
        parts = ({"typ": "JWT", "alg": "ES256", "x5c": chain}, claims)
        text = b".".join(_encoded(json.dumps(part).encode()) for part in parts)
        key = serialization.load_pem_private_key(self._signer.key.read_bytes(), None)
        numbers = utils.decode_dss_signature(key.sign(text, ec.ECDSA(hashes.SHA256())))
        return (text + b"." + _encoded(b"".join(n.to_bytes(32) for n in numbers))).decode()


def _encoded(content):
    return urlsafe_b64encode(content).rstrip(b"=")
