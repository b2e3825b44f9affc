"""A TDX platform for each switch, its event log, and Intel's part of the collateral store."""

import hashlib
import json
import struct
from datetime import timedelta
from pathlib import Path

from pki import (
    START,
    Certificate,
    extension,
    integer,
    issue,
    measure,
    octets,
    oid,
    p256,
    point,
    private_pem,
    sequence,
    sign_raw,
    tlv,
    write,
)

ARC = "1.2.840.113741.1.13.1"
FMSPC = bytes.fromhex("00a06f7e5700")
QE_VENDOR = bytes.fromhex("939a7233f79c4ca9940a0db3957f0607")
QE_SIGNER = measure("quoting enclave", 32)
SVNS = [4, 4, 2, 2, 4, 1, 0, 5] + [0] * 8
OLD_SVNS = [2, 2, 2, 2, 3, 1, 0, 5] + [0] * 8
PCE_SVN = 13
TEE_SVNS = [6, 1, 3] + [0] * 13
MRTD = measure("tdx firmware")
EVENTS = [b"firmware configuration", b"kernel", b"command line and initrd"]
RTMRS = [hashlib.sha384(bytes(48) + hashlib.sha384(event).digest()).digest() for event in EVENTS]


def event_log() -> bytes:
    specification = b"Spec ID Event03\0" + struct.pack("<IBBBBIHHB", 0, 0, 2, 0, 2, 1, 0x0C, 48, 0)
    log = struct.pack("<II20xI", 1, 3, len(specification)) + specification
    for index, event in enumerate(EVENTS, 1):
        log += struct.pack("<IIIH48sI", index, 0x0D, 1, 0x0C, hashlib.sha384(event).digest(), len(event)) + event
    return log.ljust(64 << 10, b"\xff")


def platform(folder: Path, ca: Certificate, svns: list[int]) -> Certificate:
    def pair(suffix: str, value: bytes) -> bytes:
        return sequence(oid(f"{ARC}.{suffix}"), value)

    def certification(kind: int, data: bytes) -> bytes:
        return struct.pack("<HI", kind, len(data)) + data

    tcb = [pair(f"2.{arc}", integer(svn)) for arc, svn in enumerate([*svns, PCE_SVN], 1)]
    sgx = sequence(
        pair("1", octets(measure(f"platform {folder.name}", 16))),
        pair("2", sequence(*tcb, pair("2.18", octets(bytes(svns))))),
        pair("3", octets(bytes(2))),
        pair("4", octets(FMSPC)),
        pair("5", tlv(0x0A, b"\x01")),
    )
    pck = issue(ca, "Intel SGX PCK Certificate", p256(), extension(ARC, sgx))

    key, authentication = p256(), bytes(range(32))
    public = point(key)[1:]
    vouched = hashlib.sha256(public + authentication).digest()
    enclave = struct.pack("<48x16s64x32s96xHH60x64s", b"\x15", QE_SIGNER, 2, 6, vouched)
    enclave += sign_raw(pck.key, enclave) + struct.pack("<H", len(authentication)) + authentication
    tail = bytes(64) + public + certification(6, enclave + certification(5, pck.chain_pem() + b"\0"))

    header = struct.pack("<HHI4x16s20x", 4, 2, 0x81, QE_VENDOR)
    body = struct.pack("<16s48s56xQQ48s144x", bytes(TEE_SVNS), measure("tdx module"), 1 << 28, 0x602E7, MRTD)
    body += b"".join(RTMRS) + bytes(48 + 64)
    write(folder / "key.pem", private_pem(key))
    write(folder / "template", header + body + struct.pack("<I", len(tail)) + tail)
    return pck


def date(days: int) -> str:
    return (START + timedelta(days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def level(status: str, **tcb: object) -> dict[str, object]:
    advisories = {} if status == "UpToDate" else {"advisoryIDs": ["TEST-SA-00001"]}
    return {"tcb": tcb, "tcbDate": date(0), "tcbStatus": status, **advisories}


def document(signer: Certificate, name: str, body: dict[str, object]) -> bytes:
    dates = {"issueDate": date(0), "nextUpdate": date(30), "tcbEvaluationDataNumber": 18}
    text = json.dumps(body | dates, separators=(",", ":"))
    return f'{{"{name}":{text},"signature":"{sign_raw(signer.key, text.encode()).hex()}"}}'.encode()


def tcb_info() -> dict[str, object]:
    module = {"mrsigner": "00" * 48, "attributes": "00" * 8, "attributesMask": "FF" * 8}
    tee = [{"svn": svn} for svn in TEE_SVNS]
    return {
        "id": "TDX",
        "version": 3,
        "fmspc": FMSPC.hex().upper(),
        "pceId": "0000",
        "tcbType": 0,
        "tdxModule": module,
        "tdxModuleIdentities": [{"id": "TDX_01", **module, "tcbLevels": [level("UpToDate", isvsvn=4)]}],
        "tcbLevels": [
            level(status, sgxtcbcomponents=[{"svn": svn} for svn in svns], pcesvn=PCE_SVN, tdxtcbcomponents=tee)
            for status, svns in (("UpToDate", SVNS), ("OutOfDate", OLD_SVNS))
        ],
    }


def qe_identity() -> dict[str, object]:
    return {
        "id": "TD_QE",
        "version": 2,
        "miscselect": "00000000",
        "miscselectMask": "FFFFFFFF",
        "attributes": "11" + "00" * 15,
        "attributesMask": "FB" + "FF" * 7 + "00" * 8,
        "mrsigner": QE_SIGNER.hex().upper(),
        "isvprodid": 2,
        "tcbLevels": [level("UpToDate", isvsvn=4)],
    }


def make(folder: Path, store: Path) -> list[Certificate]:
    root = issue(None, "Intel SGX Root CA", p256(), ca=True)
    ca = issue(root, "Intel SGX PCK Platform CA", p256(), ca=True)
    signer = issue(root, "Intel SGX TCB Signing", p256())
    platform(folder / "good", ca, SVNS)
    platform(folder / "old", ca, OLD_SVNS)
    revoked = platform(folder / "revoked", ca, SVNS)
    write(folder / "ccel.bin", event_log())
    store /= "intel"
    write(store / f"tcb_info/{FMSPC.hex()}.json", document(signer, "tcbInfo", tcb_info()))
    write(store / "qe_identity.json", document(signer, "enclaveIdentity", qe_identity()))
    write(store / "tcb_chain.pem", signer.chain_pem())
    write(store / "pck_crl/platform.der", ca.crl(revoked))
    write(store / "root_crl.der", root.crl())
    return [root]
