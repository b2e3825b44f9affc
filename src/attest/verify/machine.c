/* A whole machine, as the broker judges it. */
#include <string.h>

#include "attest/nvidia/nvidia.h"
#include "attest/verify/verify.h"
#include "base/notes.h"

static void part_add(struct appraisal *appraisal, const char *name, const struct appraisal *part)
{
	appraisal_merge(appraisal, part, NULL);
	appraisal_claim(appraisal, name, json_incref(part->claims));
}

/* Returns whether what there is, is authentic. */
static bool gpus_verify(const struct evidence *gpus, const struct verify_context *context,
			struct appraisal *appraisal)
{
	const struct reference_nvidia *nvidia = &verify_reference(context)->nvidia;
	cleanup_appraisal struct appraisal part = {};

	if (!gpus || gpus->count == 0) {
		if (nvidia->present && (nvidia->gpus != 0 || nvidia->switches > 0))
			appraisal_reject(
				appraisal, "nvidia.count",
				"the policy expects NVIDIA devices, and there is evidence of none");
		return true;
	}
	if (!context->nonce.data)
		appraisal_reject(appraisal, "nvidia.nonce",
				 "there is no challenge to bind the GPUs to");
	nvidia_verify(gpus, context, &part);
	part_add(appraisal, "nvidia", &part);
	return part.authentic;
}

void machine_verify(const char *tee, const struct evidence *cpu, const struct evidence *gpus,
		    const struct verify_context *context, struct appraisal *appraisal)
{
	const bool is_snp = strcmp(tee, "snp") == 0;
	cleanup_appraisal struct appraisal part = {};

	appraisal_start(appraisal, context);
	appraisal_claim(appraisal, "tee", json_line(tee));
	if (!is_snp && strcmp(tee, "tdx") != 0) {
		appraisal_reject(appraisal, "policy.tee",
				 "\"%s\" is not supported, only snp and tdx", tee);
		return;
	}
	(is_snp ? snp_verify : tdx_verify)(cpu, context, &part);
	part_add(appraisal, tee, &part);
	if (!reference_pins(verify_reference(context), tee))
		appraisal_reject(appraisal, "policy.measurement",
				 "the policy does not pin %s, so it would admit any software",
				 is_snp ? "snp.measurements" : "tdx.mrtd, rtmr0, rtmr1 and rtmr2");
	if (!context->report_data.data)
		appraisal_reject(appraisal, "policy.nonce",
				 "there is no challenge to bind the report to");
	appraisal->authentic = gpus_verify(gpus, context, appraisal) && part.authentic;
}
