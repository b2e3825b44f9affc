"""A second reader of format version 1, written from docs/attest-seal.md.

seal_peer.py KEY_FILE SEALED prints each entry's type, path and SHA-256.
"""

import hashlib
import io
import struct
import sys
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def decrypt(key, data):
    magic, version, _, bits, id_len, _, salt, prefix = struct.unpack_from(">8sBBBBI32s7s", data)
    assert (magic, version) == (b"GPUGSEAL", 1)
    end = 55 + id_len
    derived = HKDF(SHA256(), 48, salt, data[:end]).derive(key)
    assert derived[32:] == data[end : end + 16]
    size = (1 << bits) + 16
    for number, at in enumerate(range(end + 16, len(data) + 1, size)):
        chunk = data[at : at + size]
        nonce = prefix + struct.pack(">I?", number, len(chunk) < size)
        yield AESGCM(derived[:32]).decrypt(nonce, chunk, None)


def main():
    key = bytes.fromhex(Path(sys.argv[1]).read_text())
    plain = io.BytesIO(b"".join(decrypt(key, Path(sys.argv[2]).read_bytes())))
    above = []
    while fixed := plain.read(10):
        kind, name_len, size = struct.unpack(">cBQ", fixed)
        name = plain.read(name_len).decode()
        if kind == b"d":
            above.append(name)
        elif kind == b"e":
            above.pop()
        else:
            digest = hashlib.sha256(plain.read(size)).hexdigest()
            print(kind.decode(), "/".join([*above, name]), digest)


if __name__ == "__main__":
    main()
