"""What nvidia-test and collateral-test share: results, and devices of the test PKI with chosen faults."""

import hashlib
import json
import struct
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509 import ocsp

sys.path.insert(0, str(Path(__file__).parent / "sim"))

import nvidia
import pki

PROGRAM = "build/gpuguard-attest"
SHARED = Path("../shared/attestation/evidence")
NONCE = bytes(range(32))
VBIOS_ID = f"NV_GPU_VBIOS_1010_0200_882_{nvidia.VBIOS.replace('.', '')}"
DRIVER_ID = f"NV_GPU_DRIVER_GH100_{nvidia.DRIVER}"
OCSP_SIGNING = pki.extension("2.5.29.37", pki.sequence(pki.oid("1.3.6.1.5.5.7.3.9")))
failures = []


def check(name: str, good: object, detail: object = "") -> None:
    print(f"{'' if good else 'not '}ok - {Path(sys.argv[0]).name.removesuffix('-test')}: {name}", flush=True)
    if not good:
        failures.append(name)
        print(f"#   {detail!r}"[:2000])


def shared_exists() -> bool:
    if not SHARED.is_dir():
        check(f"the vendors' evidence # SKIP {SHARED} is absent", True)
    return SHARED.is_dir()


def verify(kind: str, folder: Path, *flags: object) -> dict:
    run = subprocess.run([PROGRAM, "verify", kind, folder, "--json", *flags], capture_output=True, check=False)
    answer = json.loads(run.stdout)
    assert run.returncode == (answer["verdict"] != "accepted") and not run.stderr, run
    return answer


def accepted(name: str, answer: dict, note: str = "") -> None:
    noted = not note or any(note in line for line in answer["notes"])
    check(name, answer["verdict"] == "accepted" and noted, (answer["reasons"], answer["notes"]))


def refused(name: str, answer: dict, failed: str, cause: str = "") -> None:
    found = any(line.startswith(f"{failed}: ") and cause in line for line in answer["reasons"])
    check(name, found and answer["verdict"] != "accepted", answer["reasons"])


def line_of_cas(*names: str) -> pki.Certificate:
    ca = None
    for name in names:
        ca = pki.issue(ca, name, pki.p384(), ca=True)
    return ca


def answer(subject, reason=None, days=0, responder=None, status=None, nonce=None) -> bytes:
    """Good for a day, and signed by a responder of the issuer's."""
    responder = responder or pki.issue(subject.issuer, "responder", pki.p384(), OCSP_SIGNING)
    cert, issuer, signer = (x509.load_der_x509_certificate(c.der) for c in (subject, subject.issuer, responder))
    start = (pki.START + timedelta(days)).replace(tzinfo=None)
    status = status or (ocsp.OCSPCertStatus.REVOKED if reason else ocsp.OCSPCertStatus.GOOD)
    builder = ocsp.OCSPResponseBuilder().add_response(
        cert, issuer, hashes.SHA384(), status, start, start + timedelta(1), start if reason else None, reason
    )
    builder = builder.responder_id(ocsp.OCSPResponderEncoding.HASH, signer).certificates([signer])
    if nonce:
        builder = builder.add_extension(x509.OCSPNonce(nonce), critical=False)
    return builder.sign(responder.key, hashes.SHA384()).public_bytes(serialization.Encoding.DER)


class Vendor:
    def __init__(self) -> None:
        self.provisioner = line_of_cas("Device Identity CA", "GH100 Identity", "Provisioner")
        self.signer = pki.issue(line_of_cas("RIM root", "RIM L2", "RIM L3"), "RIM signer", pki.p384())
        self.rims = {
            "driver_rim.xml": nvidia.rim(self.signer, nvidia.DRIVER, range(12, 40)),
            "vbios_rim.xml": nvidia.rim(self.signer, nvidia.VBIOS, range(12)),
        }

    def policy(self, path: Path, more: str = "") -> Path:
        roots = [hashlib.sha256(c.lineage()[-1].der).hexdigest() for c in (self.provisioner, self.signer)]
        path.write_text(f"version: 1\nenvironment: test\ntest_roots: {json.dumps(roots)}\n{more}\n")
        return path

    def leaf(self, chip: str = "GH100", issuer=None) -> pki.Certificate:
        device = pki.issue(issuer or self.provisioner, f"{chip} A01 GSP BROM", pki.p384(), ca=True)
        key = pki.p384()
        fwid = pki.sequence(pki.oid(pki.SHA384), pki.octets(nvidia.FWID))
        if chip.startswith("GB"):
            extension = pki.extension("2.23.133.5.4.1.1", pki.sequence(pki.tlv(0x80, b"NVIDIA"), pki.tlv(0xA6, fwid)))
        else:
            extension = pki.extension("2.23.133.5.4.1", pki.sequence(pki.integer(1), pki.public_info(key), fwid))
        return pki.issue(device, f"{chip} A01 GSP FMC LF", key, extension)


def device(leaf, fields=None, changed=(), nonce=NONCE, blocks=64) -> dict[str, bytes]:
    """A device's files. A field of None is left out, and the changed RIM indexes measure something else."""
    fields = {
        3: nvidia.DRIVER.encode() + b"\0",
        6: bytes.fromhex("007e009657000000"),
        11: b"\xaa",
        15: b"882\0",
        17: b"1010\0",
        18: b"0200\0",
        20: nvidia.FWID,
        **(fields or {}),
    }
    opaque = b"".join(struct.pack("<HH", kind, len(value)) + value for kind, value in fields.items() if value)
    record = b"".join(
        struct.pack("<BBHBH", index + 1, 1, 51, 1, 48) + (bytes(48) if index in changed else block)
        for index, block in enumerate(nvidia.BLOCKS[:blocks])
    )
    text = b"\x11\xe0\x01\xff" + nonce + b"\0\x11\x60\0\0" + bytes([blocks]) + len(record).to_bytes(3, "little")
    text += record + bytes(32) + struct.pack("<H", len(opaque)) + opaque
    return {"report.bin": text + pki.sign_raw(leaf.key, text), "certs.pem": leaf.chain_pem()}


def files_of(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(work: Path, files: dict[str, bytes | None]) -> Path:
    """In a new folder. A file of None is left out."""
    folder = work / str(len(list(work.iterdir())))
    folder.mkdir()
    for name, data in files.items():
        if data is not None:
            pki.write(folder / name, data)
    return folder
