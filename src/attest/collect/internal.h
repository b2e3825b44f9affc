#pragma once

#include "attest/collect/collect.h"

/* Adds a file, and words the failure. */
int collect_add(struct evidence *evidence, const char *name, const void *data, size_t len,
		struct error *error);

/* The folder is configfs-tsm's "report". */
int tsm_tee(const char *folder, const char **ret, struct error *error);
int tsm_collect(const char *folder, const uint8_t report_data[COLLECT_REPORT_DATA_SIZE],
		struct evidence *cpu, struct error *error);

/* From the first line of the guard's log: the PCR's number, or -1 for RTMR3. */
int collect_log_pcr(struct bytes log, int *ret, struct error *error);

/* Adds tpm_quote.bin, tpm_signature.bin and tpm_key.pem. */
int tpm_collect(const char *tcti, unsigned int pcr,
		const uint8_t report_data[COLLECT_REPORT_DATA_SIZE], struct evidence *cpu,
		struct error *error);
