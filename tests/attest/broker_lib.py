"""What the broker's tests share: a store, a server on loopback, and a client that shows every status."""

import argparse
import base64
import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

sys.path.insert(0, str(Path(__file__).parent / "sim"))
import client

ATTEST = "build/gpuguard-attest"
# For a build with sanitizers, which cannot share a process with the simulator.
BROKER = os.environ.get("GPUGUARD_BROKER", ATTEST)
Json = dict[str, Any]
AUTH = {"version": "0.4.0", "tee": "snp", "extra-params": ""}


def check(name: str, passed: object, *detail: object) -> None:
    print(f"{'ok' if passed else 'not ok'} - broker: {name}", flush=True)
    for line in () if passed else detail:
        print(f"#   {line}")


def same(name: str, got: object, expected: object) -> None:
    check(name, got == expected, f"got:      {got}", f"expected: {expected}")


def eventually(condition: Callable[[], object], seconds: float = 20) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def to_url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Sim:
    """The simulated machine. Programs that this process starts for evidence run on it."""

    def __init__(self, folder: Path) -> None:
        script = (
            '. tests/attest/sim/lib.sh; sim_init "$1"; sim_policy snp >"$1/snp.yaml"; sim_policy tdx >"$1/tdx.yaml"'
        )
        said = subprocess.check_output(
            ["bash", "-c", script + '; printf "%s\\n" "${SIM_ENV[@]}"', "-", folder], text=True
        )
        self.env = os.environ | dict(line.split("=", 1) for line in said.splitlines())
        self.snp, self.tdx, self.collateral = folder / "snp.yaml", folder / "tdx.yaml", folder / "collateral"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def argv(self, *words: object) -> list[str]:
        return [BROKER, "broker", *map(str, words), "--store", str(self.folder)]

    def run(self, *words: object) -> tuple[int, str]:
        done = subprocess.run(self.argv(*words), capture_output=True, text=True, check=False, timeout=60)
        return done.returncode, done.stdout + done.stderr

    def do(self, *words: object) -> str:
        status, said = self.run(*words)
        if status:
            raise RuntimeError(f"broker {words}: {said}")
        return said

    def refuses(self, name: str, cause: str, *words: object, status: int = 1) -> None:
        got, said = self.run(*words)
        check(f"refuses {name}", got == status and cause in said, got, said)

    def audit(self, event: str = "") -> list[Json]:
        records = map(json.loads, (self.folder / "audit.log").read_text().splitlines())
        return [record for record in records if record["event"].startswith(event)]


class Server:
    def __init__(self, store: Store, *flags: object, ca: Path | None = None) -> None:
        self.log, self.out = store.folder.with_suffix(".log"), store.folder.with_suffix(".out")
        with self.log.open("w") as log, self.out.open("w") as out:
            self.process = subprocess.Popen(store.argv("serve", "--listen", 0, *flags), stderr=log, stdout=out)
        eventually(lambda: "\n" in self.log.read_text())
        found = re.search(r"https://127\.0\.0\.1:(\d+)", self.log.read_text())
        if not found:
            self.process.kill()
            raise RuntimeError(self.log.read_text())
        self.port = int(found[1])
        self.trust = ssl.create_default_context(cafile=ca or store.folder / "ca.crt")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            self.process.terminate()
            check("stops cleanly on SIGTERM", self.process.wait(30) == 0, self.log.read_text())

    def connect(self, source: str = "127.0.0.1") -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), 20, (source, 0))

    def tls(self, source: str = "127.0.0.1") -> ssl.SSLSocket:
        return self.trust.wrap_socket(self.connect(source), server_hostname="localhost")

    def ask(
        self,
        path: str,
        body: Json | bytes | None = None,
        headers: dict[str, str] | None = None,
        source: str = "127.0.0.1",
    ) -> tuple[int, Json]:
        """The reply's members, and its cookie as "cookie"."""
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.tls(source)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        response = connection.getresponse()
        text = response.read()
        connection.close()
        reply: Json = json.loads(text) if text.startswith(b"{") else {}
        if cookie := response.getheader("Set-Cookie"):
            reply["cookie"] = cookie.split(";")[0]
        return response.status, reply


class Session(client.Session):
    """The simulator's client, on a Server."""

    def __init__(
        self,
        server: Server,
        sim: Sim,
        tee: str = "snp",
        switches: str = "",
        jwk: Json | None = None,
        source: str = "127.0.0.1",
    ) -> None:
        self.server, self.source = server, source
        self.env = sim.env | {"SIM_SWITCHES": f"{tee} {switches}"}
        super().__init__(argparse.Namespace(tee=tee))
        self.runtime["tee-pubkey"] = jwk or self.runtime["tee-pubkey"]

    def ask(self, path: str, body: Json | bytes | None = None) -> tuple[int, Json]:
        status, reply = self.server.ask(f"/kbs/v0/{path}", body, self.headers, self.source)
        if "cookie" in reply:
            self.headers["Cookie"] = reply["cookie"]
        return status, reply

    def request(self, path: str, body: Json | None = None) -> Json:
        status, reply = self.ask(path, body)
        if status != 200:
            raise RuntimeError(f"{path}: {status} {reply}")
        return reply

    def collect(self, folder: str, nonce: bytes, *flags: str) -> None:
        command = [ATTEST, "collect", folder, "--nonce", nonce.hex(), *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=self.env)

    def attest(self) -> "Session":
        self.token = self.request("attest", self.answer(self.gpus()))["token"]
        return self

    def fetch(self, name: str) -> bytes | str:
        """The key, or "STATUS DETAIL"."""
        status, reply = self.ask(f"resource/default/key/{name}")
        return client.decrypt(self.key, reply) if status == 200 else f"{status} {reply['detail']}"


def denied(name: str, got: object, start: str) -> None:
    if isinstance(got, tuple):
        got = f"{got[0]} {got[1].get('detail')}"
    status, _, words = start.partition(" ")
    check(name, isinstance(got, str) and got.startswith(status) and words in got, got)
