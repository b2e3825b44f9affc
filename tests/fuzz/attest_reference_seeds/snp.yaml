version: 1
environment: test
test_roots: [abababababababababababababababababababababababababababababababab]
revocation: required
nonce: 0x01
snp:
  measurements: [abababababababababababababababababababababababababababababababababababababababababababababababab]
  products: [genoa]
  vmpl: 0
  min_tcb: {snp: 8}
  allow_smt: false
nvidia: {gpus: 1, drivers: [550.90.07], modes: single-gpu}
guard: {binding: pcr, pcr: 14, digests: [], tpm_keys: [], start: abababababababababababababababababababababababababababababababab}
