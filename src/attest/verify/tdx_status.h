/* Intel's verdict on the versions of a platform, its TDX module and its quoting enclave. */
#pragma once

#include "attest/verify/verify.h"

/* All but Revoked, in the order of enum tdx_status. */
#define TDX_ALLOWABLE_STATUSES                                            \
	"UpToDate", "SWHardeningNeeded", "ConfigurationNeeded",           \
		"ConfigurationAndSWHardeningNeeded", "TDRelaunchAdvised", \
		"TDRelaunchAdvisedConfigurationNeeded", "OutOfDate",      \
		"OutOfDateConfigurationNeeded"

enum tdx_status {
	TDX_UP_TO_DATE,
	TDX_HARDENING,
	TDX_CONFIGURATION,
	TDX_CONFIGURATION_AND_HARDENING,
	TDX_RELAUNCH,
	TDX_RELAUNCH_AND_CONFIGURATION,
	TDX_OUT_OF_DATE,
	TDX_OUT_OF_DATE_AND_CONFIGURATION,
	TDX_REVOKED,
	TDX_UNKNOWN, /* a status that this release does not know */
	TDX_NO_LEVEL,
};

struct tdx_quote;
struct tdx_pck;

/*
 * Takes the signed values of the TCB info and the QE identity, once they have verified. Returns
 * false if the quote was not made by Intel's quoting enclave and TDX module.
 */
bool tdx_status_check(const struct tdx_quote *quote, const struct tdx_pck *pck,
		      const json_t *tcb_info, const json_t *qe_identity,
		      const struct verify_context *context, struct appraisal *appraisal);
