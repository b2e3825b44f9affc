"""The driver, and the servers that it talks to."""

import contextlib
import http.client
import http.server
import itertools
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from pathlib import Path

HERE = Path(__file__).parent
SERVERS = Path(os.environ["SERVERS"])
SAMPLES = [json.loads(line) for line in (HERE / "events.jsonl").read_text().splitlines()]

# Below the range of outgoing connections, which could take a port while its server is down.
ports = itertools.count(10000 + os.getpid() % 100 * 100)


def free_port():
    while True:
        port = next(ports)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def until(condition, seconds=25):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def get(port, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as client:
        try:
            client.request(method, path)
            reply = client.getresponse()
        except ConnectionRefusedError:
            return 0, ""
        return reply.status, reply.read().decode()


def read_lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


class Bench(contextlib.ExitStack):
    """A folder, and everything that one case starts in it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        shutil.copy(HERE / "status.json", folder)

    def spawn(self, *command, **options):
        log = self.enter_context((self.folder / "log").open("a"))
        process = subprocess.Popen(command, **{"stdout": log, "stderr": log, **options})
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def certificate(self, name, subject="IP:127.0.0.1"):
        path = self.folder / f"{name}.pem"
        options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
        command = ["openssl", *options.split(), "-addext", f"subjectAltName={subject}"]
        assert self.spawn(*command, "-out", path, "-keyout", f"{path}.key").wait() == 0
        return path

    def rsyslog(self, port, certificate=None):
        settings = driver = ""
        if certificate:
            settings = f"""defaultNetstreamDriverCAFile="{certificate}"
                defaultNetstreamDriverCertFile="{certificate}"
                defaultNetstreamDriverKeyFile="{certificate}.key" """
            driver = 'streamDriver.name="ossl" streamDriver.mode="1" streamDriver.authMode="anon"'
        fields = """protocol-version syslogfacility-text syslogseverity-text
            timereported:::date-rfc3339 hostname app-name procid msgid structured-data msg"""
        template = " ".join(f"%{field}%" for field in fields.split())
        (self.folder / "rsyslog.conf").write_text(f"""
            global(maxMessageSize="128k" {settings})
            module(load="imtcp" {driver})
            template(name="fields" type="string" string="{template}\\n")
            ruleset(name="in") {{ action(type="omfile" file="{self.folder}/syslog" template="fields") }}
            input(type="imtcp" address="127.0.0.1" port="{port}" ruleset="in")
            action(type="omfile" file="{self.folder}/log")
        """)
        modules = next(SERVERS.glob("usr/lib/*/rsyslog/imtcp.so")).parent
        return self.spawn(
            SERVERS / "usr/sbin/rsyslogd",
            "-n",
            "-iNONE",
            f"-M{modules}",
            f"-f{self.folder}/rsyslog.conf",
            env={"LD_LIBRARY_PATH": modules.parent},
        )


class Driver:
    def __init__(self, bench, *flags):
        self.log = bench.folder / "events"
        command = [os.environ["DRIVER"], bench.folder, "--events=events", "--spool=spool", *flags]
        pipe = subprocess.PIPE
        self.process = bench.spawn(*command, stdin=pipe, stdout=pipe, encoding="utf-8")
        self.status()

    def send(self, events):
        self.process.stdin.writelines(json.dumps(event) + "\n" for event in events)
        return self.status()

    def burst(self, count, /, **fields):
        return self.send({**SAMPLES[i % len(SAMPLES)], **fields} for i in range(count))

    def status(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def events(self):
        return [json.loads(line) for line in read_lines(self.log)]

    def stop(self):
        """The exit status also tells of leaks."""
        self.process.stdin.close()
        assert self.process.wait(20) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


class Receiver:
    """A webhook's server. answer() gives a status, a status and headers, or None to hang up."""

    def __init__(self, bench, certificate=None):
        self.bench, self.certificate, self.port = bench, certificate, free_port()
        self.flags = [f"--webhook=http{'s' * bool(certificate)}://127.0.0.1:{self.port}/in?k=secret"]
        self.flags += [f"--webhook-ca={certificate}"] * bool(certificate)
        self.answer = lambda batch: 200
        self.requests, self.accepted = [], []

    def start(self):
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.requests.append((time.monotonic(), self.path, self.headers, batch))
                answer = receiver.answer(batch)
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                if status is None or status < 300:
                    receiver.accepted += batch
                if status:
                    self.send_response_only(status)
                    for header in {"Content-Length": 0, **headers}.items():
                        self.send_header(*header)
                    self.end_headers()

        server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        server.handle_error = lambda *_: None
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, f"{self.certificate}.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.bench.callback(server.server_close)
        self.bench.callback(server.shutdown)
        return self

    def unique(self):
        first = {}
        for event in list(self.accepted):
            assert first.setdefault(event["id"], event) == event
        return list(first.values())
