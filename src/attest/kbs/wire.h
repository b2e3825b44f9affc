/* Evidence as Trustee's KBS protocol carries it, and the digests that bind it to a challenge. */
#pragma once

#include "attest/evidence/evidence.h"

#define WIRE_VERSION "0.4.0"
#define WIRE_COOKIE "kbs-session-id"
#define WIRE_GPU_NONCE_SIZE 32
#define WIRE_REPORT_DATA_SIZE 64
#define WIRE_DEVICES_MAX 64

/*
 * The nonce is the challenge's text. The key is the "tee-pubkey" object, of which only the members
 * that the protocol knows are hashed. -EINVAL if it is not an EC or RSA key made of strings.
 */
int wire_gpu_nonce(const char *nonce, const json_t *key, uint8_t ret[WIRE_GPU_NONCE_SIZE]);
int wire_report_data(const char *nonce, const json_t *key, const char *additional,
		     uint8_t ret[WIRE_REPORT_DATA_SIZE]);

/* "primary_evidence", for the tee "snp" or "tdx". Decoding adds to the evidence, even on failure.
 */
int wire_cpu_encode(const char *tee, const struct evidence *cpu, json_t **ret, struct error *error);
int wire_cpu_decode(const char *tee, const json_t *primary, struct evidence *cpu,
		    struct error *error);

/* "additional_evidence": JSON as text, or "" without devices. The files are gpu0/..., switch0/...
 */
int wire_gpus_encode(const struct evidence *gpus, char **ret, struct error *error);
int wire_gpus_decode(const char *additional, struct evidence *gpus, struct error *error);

/* What a broker needs of a POST to /kbs/v0/attest. Starts as all zeroes. */
struct wire_attestation {
	json_t *key; /* "tee-pubkey", reduced to the members that were hashed */
	struct evidence cpu, gpus;
	/* What the evidence must carry, if it answers this challenge for this key. */
	uint8_t report_data[WIRE_REPORT_DATA_SIZE];
	uint8_t gpu_nonce[WIRE_GPU_NONCE_SIZE];
};

/*
 * The tee and the nonce are the session's. -ESTALE if the body names another nonce, -EBADMSG if it
 * is malformed. Errors never repeat the peer's text. Verifies nothing.
 */
int wire_attestation_decode(const char *tee, const char *nonce, const json_t *body,
			    struct wire_attestation *ret, struct error *error);
void wire_attestation_done(struct wire_attestation *attestation);
#define cleanup_wire_attestation CLEANUP(wire_attestation_done)
