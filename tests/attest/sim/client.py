"""A KBS client that shares no code with the product, and can answer a challenge dishonestly.

Run it under sim_run. It gets its evidence from `gpuguard-attest collect`, and prints the key in hex or the refusal.
"""

import argparse
import base64
import hashlib
import http.client
import json
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, keywrap, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.concatkdf import ConcatKDFHash

Json = dict[str, Any]

TRICKS = {
    "replay": "sends an earlier session's whole answer",
    "replay-relabelled": "sends an earlier session's evidence under the new nonce",
    "swap-gpus": "has the CPU vouch for GPU evidence from another challenge",
    "swap-gpus-late": "replaces the GPU evidence after the CPU has vouched for it",
    "swap-key": "replaces the public key after the hardware has vouched for it",
}
ALGORITHM = "ECDH-ES+A256KW"
NUMBERS = {
    "version": (0x000, 4),
    "guest_svn": (0x004, 4),
    "policy": (0x008, 8),
    "vmpl": (0x030, 4),
    "sig_algo": (0x034, 4),
    "plat_info": (0x040, 8),
    "key_info": (0x048, 4),
    "cpuid_fam_id": (0x188, 1),
    "cpuid_mod_id": (0x189, 1),
    "cpuid_step": (0x18A, 1),
}
ARRAYS = {
    "family_id": (0x010, 16),
    "image_id": (0x020, 16),
    "report_data": (0x050, 64),
    "measurement": (0x090, 48),
    "host_data": (0x0C0, 32),
    "id_key_digest": (0x0E0, 48),
    "author_key_digest": (0x110, 48),
    "report_id": (0x140, 32),
    "report_id_ma": (0x160, 32),
    "chip_id": (0x1A0, 64),
}
TCBS = {"current_tcb": 0x038, "reported_tcb": 0x180, "committed_tcb": 0x1E0, "launch_tcb": 0x1F0}


class Refusal(Exception):
    pass


def b64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def from_url(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def digest(value: Json) -> bytes:
    return hashlib.sha384(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).digest()


def jwk(key: ec.EllipticCurvePrivateKey) -> Json:
    point = key.public_key().public_numbers()
    x, y = (base64.urlsafe_b64encode(n.to_bytes(32)).decode().rstrip("=") for n in (point.x, point.y))
    return {"kty": "EC", "crv": "P-256", "alg": ALGORITHM, "x": x, "y": y}


def decrypt(key: ec.EllipticCurvePrivateKey, jwe: Json) -> bytes:
    peer = json.loads(from_url(jwe["protected"]))["epk"]
    public = ec.EllipticCurvePublicKey.from_encoded_point(key.curve, b"\4" + from_url(peer["x"]) + from_url(peer["y"]))
    info = len(ALGORITHM).to_bytes(4) + ALGORITHM.encode() + bytes(8) + (256).to_bytes(4)
    wrapping = ConcatKDFHash(hashes.SHA256(), 32, info).derive(key.exchange(ec.ECDH(), public))
    cipher = AESGCM(keywrap.aes_key_unwrap(wrapping, from_url(jwe["encrypted_key"])))
    sealed = from_url(jwe["ciphertext"]) + from_url(jwe["tag"])
    return cipher.decrypt(from_url(jwe["iv"]), sealed, jwe["protected"].encode())


def snp_evidence(folder: Path) -> Json:
    """For the simulated machine's Genoa report of version 3."""
    raw = (folder / "report.bin").read_bytes()
    report: Json = {name: int.from_bytes(raw[at : at + size], "little") for name, (at, size) in NUMBERS.items()}
    report |= {name: list(raw[at : at + size]) for name, (at, size) in ARRAYS.items()}
    for name, at in TCBS.items():
        tcb = raw[at:]
        report[name] = {"fmc": None, "bootloader": tcb[0], "tee": tcb[1], "snp": tcb[6], "microcode": tcb[7]}
    for name, at in ("current", 0x1E8), ("committed", 0x1EC):
        report[name] = {"major": raw[at + 2], "minor": raw[at + 1], "build": raw[at]}
    report |= {"launch_mit_vector": None, "current_mit_vector": None}
    report["signature"] = {"r": list(raw[0x2A0:0x2E8]), "s": list(raw[0x2E8:0x330])}
    ask = x509.load_pem_x509_certificate((folder / "chain.pem").read_bytes()).public_bytes(serialization.Encoding.DER)
    chain = {"VCEK": (folder / "vek.der").read_bytes(), "ASK": ask}
    return {"attestation_report": report, "cert_chain": [{"cert_type": k, "data": list(v)} for k, v in chain.items()]}


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.headers = {"Content-Type": "application/json"}
        self.key = ec.generate_private_key(ec.SECP256R1())
        challenge = self.request("auth", {"version": "0.4.0", "tee": options.tee, "extra-params": {}})
        self.runtime = {"nonce": challenge["nonce"], "tee-pubkey": jwk(self.key)}

    def request(self, path: str, body: Json | None = None) -> Json:
        trust = ssl.create_default_context(cafile=self.options.ca)
        connection = http.client.HTTPSConnection(urlsplit(self.options.broker).netloc, context=trust, timeout=30)
        connection.request("POST" if body else "GET", f"/kbs/v0/{path}", body and json.dumps(body), self.headers)
        response = connection.getresponse()
        reply: Json = json.load(response)
        if cookie := response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.split(";")[0]
        if response.status != 200:
            raise Refusal(f"refused ({response.status}): {reply['detail']}")
        return reply

    def collect(self, folder: str, nonce: bytes, *flags: str) -> None:
        command = [self.options.program, "collect", folder, "--nonce", nonce.hex(), *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def gpus(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.collect(folder, digest(self.runtime)[:32])
            devices = [
                {
                    "arch": "HOPPER",
                    "uuid": "",
                    "evidence": b64(gpu / "report.bin"),
                    "certificate": b64(gpu / "certs.pem"),
                }
                for gpu in sorted(Path(folder, "nvidia").iterdir())
            ]
        return json.dumps({"nvidia": {"device_evidence_list": devices}})

    def answer(self, gpus: str) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            self.collect(folder, digest(self.runtime | {"additional-evidence": gpus}), "--no-gpus")
            cpu = Path(folder, self.options.tee)
            if self.options.tee == "snp":
                primary = snp_evidence(cpu)
            else:
                primary = {"quote": b64(cpu / "quote.bin"), "cc_eventlog": b64(cpu / "ccel.bin")}
                primary["gpuguard"] = {"version": 1, "guard.log": b64(cpu / "guard.log")}
        evidence = {"primary_evidence": primary, "additional_evidence": gpus}
        return {"init-data": None, "runtime-data": dict(self.runtime), "tee-evidence": evidence}


def fetch(options: argparse.Namespace) -> bytes:
    session = Session(options)
    if options.trick in ("replay", "replay-relabelled"):
        answer = session.answer(session.gpus())
        session.request("attest", answer)
        earlier, session = session, Session(options)
        session.key = earlier.key
        if options.trick == "replay-relabelled":
            answer["runtime-data"]["nonce"] = session.runtime["nonce"]
    else:
        answer = session.answer((Session(options) if options.trick == "swap-gpus" else session).gpus())
    if options.trick == "swap-gpus-late":
        answer["tee-evidence"]["additional_evidence"] = session.gpus()
    if options.trick == "swap-key":
        session.key = ec.generate_private_key(ec.SECP256R1())
        answer["runtime-data"]["tee-pubkey"] = jwk(session.key)

    path = f"resource/{'' if '/' in options.id else 'default/key/'}{options.id}"
    try:
        session.request("attest", answer)
    except Refusal as refusal:
        # A dishonest client would ask all the same.
        try:
            return decrypt(session.key, session.request(path))
        except Refusal:
            raise refusal from None
    return decrypt(session.key, session.request(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id", help="the key's id")
    parser.add_argument("--broker", required=True, metavar="URL")
    parser.add_argument("--ca", required=True, metavar="FILE")
    parser.add_argument("--tee", choices=["snp", "tdx"], default="snp")
    parser.add_argument("--program", default="build/gpuguard-attest")
    parser.add_argument("--trick", choices=TRICKS, help="; ".join(f"{name} {what}" for name, what in TRICKS.items()))
    try:
        print(fetch(parser.parse_args()).hex())
    except Refusal as refusal:
        sys.exit(str(refusal))


if __name__ == "__main__":
    main()
