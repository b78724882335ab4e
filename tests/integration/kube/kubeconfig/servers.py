"""What a kubeconfig may lead to, on loopback: a certificate chain, HTTPS servers and a proxy."""

import json
import select
import socket
import socketserver
import ssl
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.servers.site import reply

HOST = "api.localhost"
"""Unlike localhost itself, it is not exempt from the environment's proxy."""


class Chain:
    """A root that is kept nowhere, the intermediate `authority`, and a server's certificate."""

    def __init__(self, folder):
        self.authority, self.certificate, self.key = (
            folder / name for name in ("intermediate.crt", "server.crt", "server.key")
        )
        root, middle, leaf = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
        names = [x509.DNSName(HOST), x509.IPAddress(ip_address("127.0.0.1"))]
        is_authority = x509.BasicConstraints(ca=True, path_length=None)
        self.authority.write_bytes(_signed("middle", middle, "root", root, is_authority))
        self.certificate.write_bytes(
            _signed("leaf", leaf, "middle", middle, x509.SubjectAlternativeName(names))
        )
        self.key.write_bytes(
            leaf.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )


def _signed(name, key, issuer, issuers_key, extension):
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer}"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(extension, critical=False)
        .sign(issuers_key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


class _HttpsServer(ThreadingHTTPServer):
    def __init__(self, chain):
        super().__init__(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(chain.certificate, chain.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, answer, *headers = self.server.answer(self, body)
        headers = {"Content-Type": "application/json"} | dict(headers)
        reply(self, json.dumps(answer).encode(), status, headers)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Api(_HttpsServer):
    """Notes who asks, and lists one object. It first gives each answer in `refusals`."""

    def __init__(self, chain):
        super().__init__(chain)
        self.tokens, self.refusals = [], []

    def answer(self, request, body):
        self.tokens.append(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if self.refusals:
            status, *headers = self.refusals.pop(0)
            return status, {"message": "not now"}, *headers
        return 200, {"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "app"}}]}


def id_token(seconds, name="old"):
    claims = json.dumps({"exp": int(time.time()) + seconds, "jti": name})
    return f"e30.{urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.c2ln"


class Issuer(_HttpsServer):
    """Accepts each refresh token once. `omitted` names fields to leave out of its answers."""

    def __init__(self, chain):
        super().__init__(chain)
        self.token_endpoint = f"{self.url}/token"
        self.refresh_token, self.id_token = "refresh-0", None
        self.refreshes, self.omitted, self.secret = 0, (), "s3cret"
        self._lock = threading.Lock()

    def answer(self, request, body):
        if request.path == "/.well-known/openid-configuration":
            return 200, {"token_endpoint": self.token_endpoint}
        form = dict(parse_qsl(body))
        basic = f"Basic {b64encode(f'kube:{self.secret}'.encode()).decode()}"
        if not (
            request.headers["Authorization"] == basic
            if self.secret
            else form.get("client_id") == "kube"
        ):
            return 401, {"error": "invalid_client"}
        with self._lock:
            if form["refresh_token"] != self.refresh_token:
                return 400, {"error": "invalid_grant", "error_description": form["refresh_token"]}
            self.refreshes += 1
            if "refresh_token" not in self.omitted:
                self.refresh_token = f"refresh-{self.refreshes}"
            self.id_token = id_token(3600, f"new-{self.refreshes}")
        tokens = {"id_token": self.id_token, "refresh_token": self.refresh_token}
        kept = {key: value for key, value in tokens.items() if key not in self.omitted}
        return 200, {"access_token": "unused"} | kept


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks SOCKS5 and HTTP CONNECT. Whatever host is asked for, it connects to loopback."""

    daemon_threads = True
    request_queue_size = 100

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.hosts, self.logins, self.tunnels = [], [], []
        self.is_refusing = False

    def cut(self):
        for tunnel in self.tunnels:
            with suppress(OSError):
                tunnel.shutdown(socket.SHUT_RDWR)


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        is_socks = self.rfile.read(1) == b"\5"
        host, port = self._socks_target() if is_socks else self._http_target()
        self.server.hosts.append(host)
        if self.server.is_refusing:
            self.wfile.write(b"\5\5\0\1" + bytes(6) if is_socks else b"HTTP/1.1 502 No\r\n\r\n")
            return
        self.server.tunnels.append(self.request)
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            self.wfile.write(b"\5\0\0\1" + bytes(6) if is_socks else b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.request: far, far: self.request}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    def _socks_target(self):
        if 2 in self._counted():
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            self.server.logins.append((self._counted().decode(), self._counted().decode()))
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        is_name = self.rfile.read(4)[3] == 3
        host = self._counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        return host, int.from_bytes(self.rfile.read(2))

    def _http_target(self):
        host, port = self.rfile.readline().decode().split()[1].split(":")
        while self.rfile.readline().strip():
            pass
        return host, int(port)

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])
