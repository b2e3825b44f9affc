/* What an SEV-SNP report and a TDX quote both say about the guest, and the checks of it. */
#pragma once

#include "attest/verify/verify.h"

struct guest {
	const char *tee;
	const uint8_t *report_data; /* REPORT_DATA_SIZE bytes */
	struct bytes launch_data;   /* HOST_DATA or MRCONFIGID */
	const uint8_t *rtmr3;       /* NULL on SEV-SNP */
};

/* For authentic evidence: the nonce, and the guard's binding. */
void guest_check(const struct guest *guest, const struct evidence *evidence,
		 const struct verify_context *context, struct appraisal *appraisal);
