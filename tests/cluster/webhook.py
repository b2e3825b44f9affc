"""webhook.py PORT DIR: an HTTPS receiver that appends what it is sent to DIR/webhook."""

import http.server
import os
import ssl
import sys

port, folder = sys.argv[1:]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        known = self.headers["Authorization"] == "Bearer " + os.environ["TOKEN"]
        if known:
            with open(f"{folder}/webhook", "ab") as file:
                file.write(body + b"\n")
        self.send_response(204 if known else 401)
        self.end_headers()


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(f"{folder}/ca.crt", f"{folder}/key.pem")
server = http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
