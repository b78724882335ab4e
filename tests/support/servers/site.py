"""A web server on loopback, for repositories."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Site:
    """Serves `folder`. A function in `answers` takes over the request for its path."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.answers = folder, {}
        self.stopped = threading.Event()
        handler = partial(_Handler, self.answers, directory=folder)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, answers, *arguments, **settings):
        self._answers = answers
        super().__init__(*arguments, **settings)

    def do_GET(self):
        path = self.path.partition("?")[0]
        self._answers.get(path, SimpleHTTPRequestHandler.do_GET)(self)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def reply(request, body=b"", status=200, headers=None):
    request.send_response(status)
    for name, value in {"Content-Length": len(body), **(headers or {})}.items():
        request.send_header(name, value)
    request.end_headers()
    request.wfile.write(body)
