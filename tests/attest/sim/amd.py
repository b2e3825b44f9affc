"""A Genoa chip for each switch, and AMD's part of the collateral store."""

import struct
from pathlib import Path
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric import rsa
from pki import Certificate, extension, integer, issue, measure, p384, private_pem, tlv, write

ARC = "1.3.6.1.4.1.3704.1"
MEASUREMENT = measure("snp launch")
TCB = bytes([10, 0, 0, 0, 0, 0, 23, 219])
OLD_TCB = bytes([10, 0, 0, 0, 0, 0, 8, 219])
GUIDS = {
    "VCEK": "63da758d-e664-4564-adc5-f4b93be8accd",
    "VLEK": "a8074bc2-a25a-483e-aae6-39c045a0b8a1",
    "ASK": "4ab7b379-bbac-4fe4-a02f-05aef327c782",
    "ARK": "c0b406a4-a803-4952-9743-3fb6014cd0ae",
}


def report(tcb: bytes, chip_id: bytes, vlek: bool) -> bytes:
    fields = {
        0x000: struct.pack("<IIQ", 3, 0, 0x30000),
        0x034: struct.pack("<I8sQI", 1, tcb, 0x25, 4 * vlek),
        0x090: MEASUREMENT,
        0x140: measure("report id", 32) + b"\xff" * 32,
        0x180: tcb + bytes([0x19, 0x11, 0x01]),
        0x1A0: chip_id,
        0x1E0: tcb + bytes([40, 55, 1, 0]) * 2 + tcb,
    }
    data = bytearray(1184)
    for offset, value in fields.items():
        data[offset : offset + len(value)] = value
    return bytes(data)


def table(certificates: dict[str, bytes]) -> bytes:
    entries, offset = b"", 24 * (len(certificates) + 1)
    for kind, der in certificates.items():
        entries += UUID(GUIDS[kind]).bytes + struct.pack("<II", offset, len(der))
        offset += len(der)
    return entries + bytes(24) + b"".join(certificates.values())


def chip(folder: Path, store: Path, signer: Certificate, tcb: bytes, kind: str = "VCEK") -> None:
    vlek = kind == "VLEK"
    chip_id = bytes(64) if vlek else measure(f"chip {folder.name}", 64)
    leaf = issue(
        signer,
        f"SEV-{kind}",
        p384(),
        extension(f"{ARC}.1", integer(0)),
        extension(f"{ARC}.2", tlv(0x16, b"Genoa")),
        *(extension(f"{ARC}.3.{arc}", integer(tcb[at])) for arc, at in ((1, 0), (2, 1), (3, 6), (8, 7))),
        extension(f"{ARC}.5", tlv(0x16, b"test cloud")) if vlek else extension(f"{ARC}.4", chip_id),
    )
    write(folder / "key.pem", private_pem(leaf.key))
    write(folder / "template", report(tcb, chip_id, vlek))
    write(folder / "auxblob", table(dict(zip((kind, "ASK", "ARK"), (c.der for c in leaf.lineage()), strict=True))))
    if not vlek:
        write(store / f"vcek/{chip_id.hex()}-{tcb.hex()}.der", leaf.der)


def make(folder: Path, store: Path) -> list[Certificate]:
    # AMD has a key of 4096 bits for each. Making one takes seconds.
    ark = issue(None, "ARK-Genoa", rsa.generate_private_key(65537, 2048), ca=True)
    key = rsa.generate_private_key(65537, 2048)
    ask, revoked, asvk = (issue(ark, name, key, ca=True) for name in ("SEV-Genoa", "SEV-Genoa", "SEV-VLEK-Genoa"))
    store /= "amd/genoa"
    chip(folder / "good", store, ask, TCB)
    chip(folder / "old", store, ask, OLD_TCB)
    chip(folder / "revoked", store, revoked, TCB)
    chip(folder / "vlek", store, asvk, TCB, "VLEK")
    for name, signer in ("vcek", ask), ("vlek", asvk):
        write(store / name / "chain.pem", signer.chain_pem())
        write(store / name / "crl.der", ark.crl(revoked))
    return [ark]
