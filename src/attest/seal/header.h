/* The start of a sealed file, which anyone can read. docs/attest-seal.md has the layout. */
#pragma once

#include "attest/evidence/bytes.h"

#define SEAL_KEY_SIZE 32
#define SEAL_ID_MAX 255
#define SEAL_CHUNK_BITS 20 /* what `seal` writes */
#define SEAL_CHUNK_BITS_MIN 6
#define SEAL_CHUNK_BITS_MAX 24

struct seal_header {
	bool folder;
	unsigned int chunk_bits; /* a chunk holds 2^chunk_bits bytes of plaintext */
	uint32_t key_version;
	char key_id[SEAL_ID_MAX + 1];
	uint8_t salt[32], prefix[7], check[16];
};

/* Fills in salt, prefix and check, writes the header, and derives the key of the chunks. */
int seal_header_write(int fd, struct seal_header *header, const uint8_t key[static SEAL_KEY_SIZE],
		      uint8_t ret_key[static SEAL_KEY_SIZE], struct error *error);

/* Nothing in it can be trusted until seal_header_unlock() has passed. */
int seal_header_read(int fd, struct seal_header *ret, struct error *error);

/* Derives the key of the chunks. -EKEYREJECTED for another key or an altered header. */
int seal_header_unlock(const struct seal_header *header, const uint8_t key[static SEAL_KEY_SIZE],
		       uint8_t ret_key[static SEAL_KEY_SIZE], struct error *error);
