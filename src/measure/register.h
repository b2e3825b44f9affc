/* The hardware behind a measurement: TDX's RTMR3, a TPM's PCR, or what the host set at launch. */
#pragma once

#include <openssl/evp.h>
#include <stdint.h>

#include "base/error.h"

#define REGISTER_SIZE_MAX 48

struct hardware_register {
	const EVP_MD *hash;
	size_t size;
	int pcr; /* -1 for RTMR3 */
};

/* -EINVAL unless it names a register that software can extend and cannot reset. */
int register_find(const char *name, struct hardware_register *ret);
int register_read(struct hardware_register from, uint8_t *ret, struct error *error);
int register_extend(struct hardware_register to, const uint8_t *digest, struct error *error);

/* MRCONFIGID, or HOST_DATA with zeroes after it. */
int register_read_launch(uint8_t ret[static REGISTER_SIZE_MAX], struct error *error);
