/* An SEV-SNP report and its certificates, as the Rust crate "sev" serialises them for Trustee. */
#pragma once

#include "attest/evidence/evidence.h"

/*
 * {attestation_report, cert_chain}. The structure has no place for reserved bytes, so *ret_whole
 * says whether decoding it gives the same report again.
 */
int snp_json_encode(const struct evidence *cpu, json_t **ret, bool *ret_whole, struct error *error);
int snp_json_decode(const json_t *primary, struct evidence *cpu, struct error *error);
