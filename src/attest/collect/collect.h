/* Asks this machine's hardware for evidence. Everything here blocks. */
#pragma once

#include <getopt.h>

#include "attest/evidence/evidence.h"

#define COLLECT_REPORT_DATA_SIZE 64
#define COLLECT_NONCE_SIZE 32

/* All zeroes means the defaults. Does not own its strings. */
struct collect_options {
	const char *tsm;       /* /sys/kernel/config/tsm/report */
	const char *tpm;       /* a TCTI; device:/dev/tpmrm0. Used if the guard's log names a PCR */
	const char *guard_log; /* /run/gpuguard-measurements/log, which alone may be absent */
	bool no_gpus;

	/* For attest/kbs/client.h. */
	const char *broker;
	const char *ca;   /* the system's CAs */
	double timeout_s; /* of one request; 30 */
};

enum {
	COLLECT_OPTION_TSM = 0x1000,
	COLLECT_OPTION_TPM,
	COLLECT_OPTION_GUARD_LOG,
	COLLECT_OPTION_NO_GPUS,
	COLLECT_OPTION_BROKER,
	COLLECT_OPTION_CA,
	COLLECT_OPTION_TIMEOUT,
};

/* Entries for a command's table of options, and their words for its synopsis. */
/* clang-format off */
#define COLLECT_OPTIONS                                                     \
	{ "tsm", required_argument, NULL, COLLECT_OPTION_TSM },             \
	{ "tpm", required_argument, NULL, COLLECT_OPTION_TPM },             \
	{ "guard-log", required_argument, NULL, COLLECT_OPTION_GUARD_LOG }, \
	{ "no-gpus", no_argument, NULL, COLLECT_OPTION_NO_GPUS }
#define COLLECT_BROKER_OPTIONS                                              \
	{ "broker", required_argument, NULL, COLLECT_OPTION_BROKER },       \
	{ "ca", required_argument, NULL, COLLECT_OPTION_CA },               \
	{ "timeout", required_argument, NULL, COLLECT_OPTION_TIMEOUT }
/* clang-format on */
#define COLLECT_SYNOPSIS "[--tsm DIR] [--tpm TCTI] [--guard-log FILE] [--no-gpus]"
#define COLLECT_BROKER_SYNOPSIS "[--ca FILE] [--timeout TIME]"

/*
 * For the default case of a switch on cli_next_option(), with optarg. False if the option is none
 * of the above, or if its value is wrong, which it has then printed: return EXIT_USAGE.
 */
bool collect_option(struct collect_options *options, const char *command, int option,
		    const char *value);

/* "snp" or "tdx". */
int collect_tee(const struct collect_options *options, const char **ret, struct error *error);

/* The CPU's report over these bytes, what the host and firmware add to it, and the guard's files.
 */
int collect_cpu(const struct collect_options *options,
		const uint8_t report_data[COLLECT_REPORT_DATA_SIZE], struct evidence *cpu,
		struct error *error);

/* Adds gpu0/, gpu1/... With no_gpus it adds nothing; otherwise finding no GPU is an error. */
int collect_gpus(const struct collect_options *options, const uint8_t nonce[COLLECT_NONCE_SIZE],
		 struct evidence *gpus, struct error *error);

/* A confidential GPU takes no work until this is called: do so once a verifier has accepted it. */
int collect_gpus_ready(const struct collect_options *options, struct error *error);
