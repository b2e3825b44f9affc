"""Eight Hopper GPUs and a revoked one, and NVIDIA's part of the collateral store."""

import hashlib
import struct
from base64 import b64encode
from pathlib import Path

from pki import (
    SHA384,
    Certificate,
    extension,
    integer,
    issue,
    measure,
    octets,
    oid,
    p384,
    private_pem,
    public_info,
    sequence,
    sign_raw,
    write,
)

DRIVER = "999.10.01"
VBIOS = "96.00.7E.00.57"
FWID = measure("gpu firmware")
BLOCKS = [measure(f"gpu block {index}") for index in range(64)]
SWID = "http://standards.iso.org/iso/19770/-2/2015/schema.xsd"
C14N = "http://www.w3.org/2006/12/xml-c14n11"
DSIG = "http://www.w3.org/2000/09/xmldsig#"
DSIG_MORE = "http://www.w3.org/2001/04/xmldsig-more#"
HASH = "http://www.w3.org/2001/04/xmlenc#sha384"


def transcript() -> bytes:
    """All but the nonce and the signature."""
    record = b"".join(struct.pack("<BBHBH", index, 1, 51, 1, 48) + block for index, block in enumerate(BLOCKS, 1))
    fields = {
        3: DRIVER.encode() + b"\0",
        6: bytes.fromhex("007e009657000000"),
        11: b"\x55",
        15: b"882\0\0",
        17: b"1010\0",
        18: b"0200\0",
        20: FWID,
        21: b"\x55",
    }
    opaque = b"".join(struct.pack("<HH", kind, len(value)) + value for kind, value in fields.items())
    request = b"\x11\xe0\x01\xff" + bytes(33)
    response = b"\x11\x60\0\0" + bytes([len(BLOCKS)]) + len(record).to_bytes(3, "little") + record
    return request + response + measure("device nonce", 32) + struct.pack("<H", len(opaque)) + opaque


def element(tag: str, attributes: str = "", *content: str) -> str:
    return f"<{tag}{' ' * bool(attributes)}{attributes}>{''.join(content)}</{tag}>"


def rim(signer: Certificate, version: str, active: range) -> bytes:
    """Written in canonical form, with sorted attributes and no empty tags, so the text is what gets signed."""
    resources = (
        element(
            "Resource",
            f'active="{index in active}" alternatives="1" index="{index}" name="Measurement_{index}" size="48" '
            f'type="Measurement" h:Hash0="{(block if index in active else bytes(48)).hex()}"',
        )
        for index, block in enumerate(BLOCKS)
    )
    root = f'xmlns="{SWID}" xmlns:h="{HASH}" name="GH100" version="1.0"'
    content = element("Meta", f'colloquialVersion="{version}" edition="GPU" product="GH100"')
    content += element("Payload", "", *resources)
    digest = hashlib.sha384(element("SoftwareIdentity", root, content).encode()).digest()

    transforms = (element("Transform", f'Algorithm="{name}"') for name in (f"{DSIG}enveloped-signature", C14N))
    info = element("CanonicalizationMethod", f'Algorithm="{C14N}"')
    info += element("SignatureMethod", f'Algorithm="{DSIG_MORE}ecdsa-sha384"')
    info += element(
        "Reference",
        'URI=""',
        element("Transforms", "", *transforms),
        element("DigestMethod", f'Algorithm="{DSIG_MORE}sha384"'),
        element("DigestValue", "", b64encode(digest).decode()),
    )
    # On its own, the element carries the namespaces that it inherits.
    value = sign_raw(signer.key, element("SignedInfo", f'xmlns="{DSIG}" xmlns:h="{HASH}"', info).encode())
    chain = (element("X509Certificate", "", b64encode(link.der).decode()) for link in signer.lineage())
    signature = element(
        "Signature",
        f'xmlns="{DSIG}"',
        element("SignedInfo", "", info),
        element("SignatureValue", "", b64encode(value).decode()),
        element("KeyInfo", "", element("X509Data", "", *chain)),
    )
    return element("SoftwareIdentity", root, content, signature).encode()


def answer(store: Path, subject: Certificate, revoked: bool = False) -> None:
    if issuer := subject.issuer:
        name = f"{hashlib.sha256(issuer.name).hexdigest()}-{subject.serial:x}.der"
        write(store / "ocsp" / name, issuer.ocsp(subject, revoked))


def authorities(store: Path, *names: str) -> Certificate:
    """A line of CAs from a root down. Returns the last."""
    ca = issue(None, names[0], p384(), ca=True)
    for name in names[1:]:
        ca = issue(ca, name, p384(), ca=True)
        answer(store, ca)
    return ca


def make(folder: Path, store: Path) -> list[Certificate]:
    store /= "nvidia"
    provisioner = authorities(
        store, "NVIDIA Device Identity CA", "NVIDIA GH100 Identity", "NVIDIA GH100 Provisioner ICA 1"
    )
    for name in *"01234567", "revoked":
        device = issue(provisioner, "GH100 A01 GSP BROM", p384(), ca=True, unit=f"GPU {name}")
        key = p384()
        fwid = sequence(integer(1), public_info(key), sequence(oid(SHA384), octets(FWID)))
        leaf = issue(device, "GH100 A01 GSP FMC LF", key, extension("2.23.133.5.4.1", fwid))
        answer(store, device, revoked=name == "revoked")
        write(folder / name / "key.pem", private_pem(key))
        write(folder / name / "certs.pem", leaf.chain_pem())
        write(folder / name / "template", transcript())

    ca = authorities(store, "NVIDIA CoRIM signing Root CA", "NVIDIA Reference Value L2", "NVIDIA Reference Value L3")
    signer = issue(ca, "RIM signer", p384())
    answer(store, signer)
    write(store / f"rim/NV_GPU_VBIOS_1010_0200_882_{VBIOS.replace('.', '')}.xml", rim(signer, VBIOS, range(12)))
    write(store / f"rim/NV_GPU_DRIVER_GH100_{DRIVER}.xml", rim(signer, DRIVER, range(12, 33)))
    return [provisioner.lineage()[-1], ca.lineage()[-1]]
