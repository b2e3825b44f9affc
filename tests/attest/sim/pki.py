"""Certificates, CRLs and OCSP answers for the test PKI.

They are written as DER directly: Debian 12's cryptography signs no certificate with RSA-PSS, which AMD uses.
"""

import base64
import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

START = datetime.now(UTC) - timedelta(hours=1)
SHA384 = "2.16.840.1.101.3.4.2.2"


def tlv(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = len(body).to_bytes(2).lstrip(b"\0")
    return bytes([tag]) + (bytes([len(body)]) if len(body) < 128 else bytes([0x80 | len(size)]) + size) + body


def sequence(*parts: bytes) -> bytes:
    return tlv(0x30, *parts)


def integer(value: int) -> bytes:
    return tlv(0x02, value.to_bytes(value.bit_length() // 8 + 1))


def octets(data: bytes) -> bytes:
    return tlv(0x04, data)


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    body = bytearray()
    for arc in (40 * first + second, *rest):
        body += bytes(0x80 | arc >> shift & 0x7F for shift in (21, 14, 7) if arc >> shift) + bytes([arc & 0x7F])
    return tlv(0x06, body)


def utc_time(days: int) -> bytes:
    return tlv(0x17, (START + timedelta(days)).strftime("%y%m%d%H%M%SZ").encode())


def general_time(days: int) -> bytes:
    return tlv(0x18, (START + timedelta(days)).strftime("%Y%m%d%H%M%SZ").encode())


def extension(dotted: str, value: bytes, critical: bool = False) -> bytes:
    return sequence(oid(dotted), b"\x01\x01\xff" * critical, octets(value))


def measure(label: str, size: int = 48) -> bytes:
    """A made-up measurement or identifier, the same in every PKI."""
    return hashlib.sha512(label.encode()).digest()[:size]


def p256() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def p384() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP384R1())


def public_info(key: Key) -> bytes:
    return key.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)


def point(key: Key) -> bytes:
    return key.public_key().public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)


def private_pem(key: Key) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def algorithm(key: Key) -> bytes:
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return sequence(oid("1.2.840.10045.4.3.2" if key.key_size == 256 else "1.2.840.10045.4.3.3"))
    digest = sequence(oid(SHA384), b"\x05\x00")
    mask = sequence(oid("1.2.840.113549.1.1.8"), digest)
    return sequence(oid("1.2.840.113549.1.1.10"), sequence(tlv(0xA0, digest), tlv(0xA1, mask), tlv(0xA2, integer(48))))


def sign(key: Key, data: bytes) -> bytes:
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.sign(data, ec.ECDSA(hashes.SHA256() if key.key_size == 256 else hashes.SHA384()))
    return key.sign(data, padding.PSS(padding.MGF1(hashes.SHA384()), 48), hashes.SHA384())


def sign_raw(key: Key, data: bytes) -> bytes:
    """Big-endian r and s."""
    return b"".join(half.to_bytes(key.key_size // 8) for half in utils.decode_dss_signature(sign(key, data)))


def signed(key: Key, body: bytes) -> bytes:
    return sequence(body, algorithm(key), tlv(0x03, b"\0", sign(key, body)))


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@dataclass
class Certificate:
    key: Key
    name: bytes
    serial: int
    issuer: "Certificate | None"
    der: bytes

    def lineage(self) -> list["Certificate"]:
        """From this one up to the root."""
        return [self, *(self.issuer.lineage() if self.issuer else [])]

    def chain_pem(self) -> bytes:
        lines = []
        for certificate in self.lineage():
            text = base64.b64encode(certificate.der)
            body = [text[at : at + 64] for at in range(0, len(text), 64)]
            lines += [b"-----BEGIN CERTIFICATE-----", *body, b"-----END CERTIFICATE-----"]
        return b"\n".join(lines) + b"\n"

    def crl(self, *revoked: "Certificate") -> bytes:
        entries = [sequence(integer(certificate.serial), utc_time(0)) for certificate in revoked]
        number = tlv(0xA0, sequence(extension("2.5.29.20", integer(1))))
        head = integer(1) + algorithm(self.key) + self.name + utc_time(0) + utc_time(30)
        return signed(self.key, sequence(head, sequence(*entries) if entries else b"", number))

    def ocsp(self, subject: "Certificate", revoked: bool) -> bytes:
        """This issuer's own answer about a certificate, good for a day."""
        issuer = octets(hashlib.sha384(self.name).digest()) + octets(hashlib.sha384(point(self.key)).digest())
        identity = sequence(sequence(oid(SHA384), b"\x05\x00"), issuer, integer(subject.serial))
        status = tlv(0xA1, general_time(0), tlv(0xA0, tlv(0x0A, b"\x01"))) if revoked else tlv(0x80)
        answer = sequence(identity, status, general_time(0), tlv(0xA0, general_time(1)))
        basic = signed(self.key, sequence(tlv(0xA1, self.name), general_time(0), sequence(answer)))
        return sequence(tlv(0x0A, b"\0"), tlv(0xA0, sequence(oid("1.3.6.1.5.5.7.48.1.1"), octets(basic))))


def issue(
    issuer: Certificate | None, common_name: str, key: Key, *extensions: bytes, ca: bool = False, unit: str = ""
) -> Certificate:
    """The common names are the vendors', since verifiers read them. The organisation says what this is."""
    parts = [("2.5.4.10", "gpuguard test PKI"), ("2.5.4.11", unit), ("2.5.4.3", common_name)]
    name = sequence(*(tlv(0x31, sequence(oid(kind), tlv(0x0C, text.encode()))) for kind, text in parts if text))
    serial = int.from_bytes(b"\x41" + os.urandom(8))
    signer = issuer.key if issuer else key
    usage = extension("2.5.29.15", b"\x03\x02\x01\x06" if ca else b"\x03\x02\x07\x80", critical=True)
    constraints = extension("2.5.29.19", sequence(b"\x01\x01\xff" * ca), critical=True)
    body = sequence(
        tlv(0xA0, integer(2)),
        integer(serial),
        algorithm(signer),
        issuer.name if issuer else name,
        sequence(utc_time(0), utc_time(365)),
        name,
        public_info(key),
        tlv(0xA3, sequence(usage, constraints, *extensions)),
    )
    return Certificate(key, name, serial, issuer, signed(signer, body))
