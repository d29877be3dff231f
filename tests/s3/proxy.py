"""An HTTP server on loopback that passes requests on to another, records them, and spoils those that a test picks."""

import contextlib
import http.client
import http.server
import socket
import struct
import threading
import urllib.parse


class Exchange(http.server.BaseHTTPRequestHandler):
    """One connection, and the request at hand. A rule answers it with these methods."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urllib.parse.urlsplit(self.path)
        self.name, self.query = urllib.parse.unquote(url.path), urllib.parse.parse_qs(url.query, keep_blank_values=True)
        self.record = {"kind": self.kind, "name": self.name, "connection": self.client_address, "sent": 0}
        self.record |= {"received": len(self.body), "target": self.path}
        self.server.requests.append(self.record)
        try:
            self.server.rule(self)
        except (OSError, http.client.HTTPException):  # the caller may leave at any time
            self.close_connection = True

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    @property
    def kind(self):
        if "uploadId" in self.query:
            return {"PUT": "part", "POST": "complete", "DELETE": "abort"}[self.command]
        if "uploads" in self.query:
            return "create" if self.command == "POST" else "list uploads"
        return "list" if "list-type" in self.query else self.command.lower()

    @property
    def offset(self):
        return int(self.headers.get("Range", "=0").partition("=")[2].partition("-")[0])

    def ask_server(self):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.behind)) as server:
            server.request(self.command, self.path, self.body, dict(self.headers))
            answer = server.getresponse()
            framing = ("content-length", "transfer-encoding", "connection")
            return answer.status, answer.read(), {n: v for n, v in answer.getheaders() if n.lower() not in framing}

    def answer(self, status, body=b"", headers=(), only=None):
        """With `only`, it sends no more than that many bytes of the body."""
        self.send_response_only(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.record["sent"] += len(body[:only])
        self.wfile.write(b"" if self.command == "HEAD" else body[:only])

    def pass_on(self):
        self.answer(*self.ask_server())

    def refuse(self, status, code, more="", headers=()):
        """As S3 does, it quotes the request, signature and all."""
        words = self.path.replace("&", "&amp;")
        self.answer(status, f"<Error><Code>{code}</Code><Message>{words}</Message>{more}</Error>".encode(), headers)

    def pass_on_half(self):
        status, body, headers = self.ask_server()
        self.answer(status, body, headers, only=len(body) // 2)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()

    def stall(self):
        """Until the caller gives up."""
        self.connection.recv(1)
        self.close_connection = True


class Proxy(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, behind, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.behind, self.requests, self.rule = behind, [], Exchange.pass_on
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def spoil(self, kind, fault, times=10**9, when=lambda _: True):
        """The first `times` requests of a kind, or of any, meet the fault. Returns the list of those that did."""
        lock, spoiled, before = threading.Lock(), [], self.rule

        def rule(exchange):
            with lock:
                is_picked = kind in (exchange.kind, "any") and len(spoiled) < times and when(exchange)
                if is_picked:
                    spoiled.append(exchange.record)
            (fault if is_picked else before)(exchange)

        self.rule = rule
        return spoiled

    def of_kind(self, kind, name=""):
        return [request for request in self.requests if request["kind"] == kind and request["name"].endswith(name)]
