"""generate.py DIR: makes a test PKI, the chips that it certifies, a collateral store and the parts of a policy."""

import hashlib
import sys
from pathlib import Path

import amd
import intel
import nvidia
from pki import write


def main(sim: Path) -> None:
    store = sim / "collateral"
    write(store / "version", b"gpuguard-collateral 1\n")
    roots = amd.make(sim / "snp", store) + intel.make(sim / "tdx", store) + nvidia.make(sim / "nvidia", store)
    fingerprints = [f'  - "{hashlib.sha256(root.der).hexdigest()}"' for root in roots]
    parts = {
        "head": ["version: 1", "environment: test", "test_roots:", *fingerprints, "revocation: required"],
        "snp": ["snp:", f'  measurements: ["{amd.MEASUREMENT.hex()}"]', f"  min_tcb: {{snp: {amd.TCB[6]}}}"],
        "tdx": [
            "tdx:",
            f'  mrtd: ["{intel.MRTD.hex()}"]',
            *(f'  rtmr{index}: ["{value.hex()}"]' for index, value in enumerate(intel.RTMRS)),
        ],
    }
    for name, lines in parts.items():
        write(sim / f"policy/{name}.yaml", "\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
