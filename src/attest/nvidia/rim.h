/* A reference integrity manifest: the measurements that NVIDIA vouches for in one firmware. */
#pragma once

#include "attest/nvidia/device.h"

#define RIM_ALTERNATIVES_MAX 64

/* Starts as all zeroes. */
struct rim {
	char version[64];
	x509_list *chain;   /* verified, with the signer first; NULL until rim_load() succeeds */
	time_t from, until; /* when all of the chain is valid */
	size_t active;
	json_t *allowed[SPDM_BLOCKS_MAX]; /* arrays of hex; NULL where the index is not active */
};

/* Checks the chain and the signature. Takes XML, also as hex or base64, or the service's JSON. */
int rim_load(struct bytes file, const struct verify_context *context, struct rim *ret,
	     struct error *error);

/* The XML within any of those forms. Allocates. */
int rim_unwrap(struct bytes file, struct bytes *ret, struct error *error);

/* Reads the XML and checks no signature. */
int rim_parse(struct bytes xml, struct rim *ret, struct error *error);

/* A new array of the active indexes whose measurement is not allowed. NULL if out of memory. */
json_t *rim_mismatches(const struct rim *rim, const struct device *device);

void rim_done(struct rim *rim);
#define cleanup_rim CLEANUP(rim_done)
