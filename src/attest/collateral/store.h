/*
 * The offline store of what the vendors publish. `collateral` fills it, and verifying reads it.
 * Nothing in it is trusted: each file is checked against the pinned roots when it is used.
 *
 * Layout 1. Names are in lower case, apart from a RIM's id:
 *
 *   version                                "gpuguard-collateral 1\n"
 *   amd/PRODUCT/SIGNER/chain.pem           milan, genoa or turin; vcek or vlek. ASK or ASVK, ARK
 *   amd/PRODUCT/SIGNER/crl.der
 *   amd/PRODUCT/vcek/HWID-TCB.der          hex of the chip id (8 bytes of it on Turin), and of the
 *                                          8 bytes of the reported TCB as they lie in the report
 *   intel/tcb_info/FMSPC.json              12 hex digits
 *   intel/qe_identity.json
 *   intel/tcb_chain.pem                    signs those two
 *   intel/pck_crl/CA.der                   platform or processor
 *   intel/root_crl.der
 *   nvidia/rim/ID.xml
 *   nvidia/ocsp/ISSUER-SERIAL.der          hex of the SHA-256 of the DER of the issuer's name, and
 *                                          of the serial number's bytes, with no leading 00
 */
#pragma once

#include <openssl/types.h>

#include "attest/evidence/bytes.h"

/* A path within the store. Empty if it was asked for with an argument that cannot be a name. */
struct collateral_name {
	char path[256];
};

/* A product and a signer may be in either case. */
struct collateral_name collateral_amd_chain(const char *product, const char *signer);
struct collateral_name collateral_amd_crl(const char *product, const char *signer);
/* The report's bytes at 0x1a0 and at 0x180. */
struct collateral_name collateral_amd_vcek(const char *product, const uint8_t chip_id[64],
					   const uint8_t tcb[8]);

struct collateral_name collateral_intel_tcb_info(const uint8_t fmspc[6]);
struct collateral_name collateral_intel_qe_identity(void);
struct collateral_name collateral_intel_tcb_chain(void);
struct collateral_name collateral_intel_pck_crl(const char *ca);
struct collateral_name collateral_intel_root_crl(void);

struct collateral_name collateral_nvidia_rim(const char *id);
struct collateral_name collateral_nvidia_ocsp(const X509 *certificate);

/* Whether the folder is a store of this layout. For a command to call as it starts. */
int collateral_check(const char *store, struct error *error);

/*
 * Allocates, and adds a NUL. -ENOENT if store is NULL or lacks the file. Any other error should
 * fail the appraisal, since the file may hold a revocation.
 */
int collateral_get(const char *store, struct collateral_name name, struct bytes *ret,
		   struct error *error);

/* Makes a new or empty folder a store, or checks one that exists. */
int collateral_create(const char *store, struct error *error);

/* Replaces the file as a whole, so a verifier can read the store meanwhile. */
int collateral_put(const char *store, struct collateral_name name, struct bytes bytes,
		   struct error *error);
