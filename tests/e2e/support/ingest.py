"""A server on loopback that takes pushes as Pyroscope's /ingest does, or fails as it is told to."""

import dataclasses
import http.server
import ssl
import threading
import urllib.parse


@dataclasses.dataclass
class Push:
    path: str
    query: dict
    headers: dict
    body: bytes


class Ingest(http.server.ThreadingHTTPServer):
    """`judge` gives a push's status and reply, or None to hang up."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.judge = lambda push: (200, "")
        self.accepted, self.attempts = [], 0
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        url = urllib.parse.urlsplit(self.path)
        push = Push(url.path, dict(urllib.parse.parse_qsl(url.query)),
                    {name.lower(): value for name, value in self.headers.items()},
                    self.rfile.read(int(self.headers["Content-Length"])))
        self.server.attempts += 1
        answer = self.server.judge(push)
        if answer is None:
            self.close_connection = True
            return
        status, reply = answer
        if status == 200:
            self.server.accepted.append(push)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass
