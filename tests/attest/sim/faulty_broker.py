"""faulty_broker.py CERTIFICATE KEY: an HTTPS server on loopback that prints its port.

The first part of a request's path chooses how it misbehaves.
"""

import contextlib
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLIES: dict[str, tuple[int, object]] = {
    "redirect": (307, {}),
    "huge": (200, {"nonce": "n" * (3 << 20)}),
    "empty": (200, {}),
    "hash": (200, {"nonce": "n", "extra-params": {"selected-hash-algorithm": "sm3"}}),
    "escape": (401, {"type": "", "detail": "no\x1b[2J\nway"}),
    "busy": (429, {"type": "", "detail": "later"}),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.path.split("/")[1]
        if fault == "silent":
            time.sleep(30)
        status, reply = REPLIES.get(fault, (200, {"nonce": "n"}))
        body = json.dumps(reply).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/escape")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
