/*
 * The SoftHSM2 token inside a store. SoftHSM2 rewrites its files in place, even to log in, so a
 * kill could destroy the token and with it every key. Each process therefore works on a copy in
 * STORE/work, and STORE/token is written once.
 */
#pragma once

#include "attest/broker/folder.h"

struct softhsm {
	const char *module;
	char folder[PATH_MAX];
	int lock, directory;
};

/* Points SOFTHSM2_CONF at a new copy of the store's token, or at no token. */
int softhsm_start(const char *store, bool empty, struct softhsm **ret, struct error *error);

/* Makes the copy the store's token. Close the module first. */
int softhsm_keep(const struct softhsm *softhsm, const char *store, struct error *error);

/* Removes the copy. Close the module first. */
void softhsm_stop(struct softhsm *softhsm);
