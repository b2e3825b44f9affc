/* Intel's rules for a TCB's status, on the combinations that no public quote has. */
#include "attest/verify/tdx.h"
#include "attest/verify/tdx_status.h"
#include "attest_cpu_support.h"

struct platform {
	struct tdx_quote quote;
	struct tdx_qe_report qe;
	struct tdx_pck pck;
	json_t *tcb_info, *qe_identity;
};

static void platform_done(struct platform *platform)
{
	json_decref(platform->tcb_info);
	json_decref(platform->qe_identity);
}

#define cleanup_platform CLEANUP(platform_done)

static json_t *platform_level(int svn, const char *status)
{
	json_t *svns = json_array();

	for (int i = 0; i < TDX_SVN_COUNT; i++)
		json_array_append_new(svns, json_pack("{si}", "svn", svn));
	return json_pack("{s{sO si so} ss}", "tcb", "sgxtcbcomponents", svns, "pcesvn", svn,
			 "tdxtcbcomponents", svns, "tcbStatus", status);
}

static json_t *identity_levels(const char *status)
{
	return json_pack("[{s{si} ss} {s{si} ss}]", "tcb", "isvsvn", 5, "tcbStatus", status, "tcb",
			 "isvsvn", 9, "tcbStatus", "UpToDate");
}

/* Everything is at version 5, which has these statuses. Version 9 is up to date. */
static struct platform platform_make(const char *own, const char *module, const char *qe)
{
	struct platform platform = { .quote.body_type = TDX_BODY_1_0,
				     .qe = { .isvprodid = { 2 }, .isvsvn = { 5 } },
				     .pck.pcesvn = 5 };
	json_t *identity = json_pack("{ss ss ss ss so}", "id", "TDX_0A", "mrsigner", HEX48("00"),
				     "attributes", "0000000000000000", "attributesMask",
				     "FFFFFFFFFFFFFFFF", "tcbLevels", identity_levels(module));

	memset(platform.pck.svns, 5, TDX_SVN_COUNT);
	memset(platform.quote.body.tee_tcb_svn, 5, TDX_SVN_COUNT);
	platform.quote.body.tee_tcb_svn[1] = 10;
	platform.tcb_info =
		json_pack("{sO s[o] s[ooo]}", "tdxModule", identity, "tdxModuleIdentities",
			  identity, "tcbLevels", platform_level(2, "OutOfDate"),
			  platform_level(5, own), platform_level(9, "UpToDate"));
	platform.qe_identity =
		json_pack("{ss si ss ss ss ss so}", "mrsigner", HEX32("00"), "isvprodid", 2,
			  "miscselect", "00000000", "miscselectMask", "FFFFFFFF", "attributes",
			  "00000000000000000000000000000000", "attributesMask",
			  "FBFFFFFFFFFFFFFF0000000000000000", "tcbLevels", identity_levels(qe));
	return platform;
}

/* Expects a status, or else a reason if it has a dot. */
static void expect(struct platform *platform, const char *outcome)
{
	cleanup_appraisal struct appraisal appraisal = {};
	bool genuine;

	platform->quote.qe_report = &platform->qe;
	genuine = tdx_status_check(&platform->quote, &platform->pck, platform->tcb_info,
				   platform->qe_identity, &(struct verify_context){}, &appraisal);
	assert_int_equal(genuine, !strchr(outcome, '.'));
	if (!genuine) {
		reason_expect(&appraisal, outcome);
		return;
	}
	assert_string_equal(json_text_at(appraisal.claims, "status"), outcome);
	reason_expect(&appraisal, strcmp(outcome, "UpToDate") == 0 ? NULL : "tdx.tcb_status");
}

static void change_expect(struct platform *platform, uint8_t *byte, uint8_t value,
			  const char *outcome)
{
	const uint8_t old = *byte;

	*byte = value;
	expect(platform, outcome);
	*byte = old;
}

TEST(statuses_merge_as_intel_says)
{
	static const char *const cases[][4] = {
		{ "UpToDate", "UpToDate", "UpToDate", "UpToDate" },
		{ "SWHardeningNeeded", "UpToDate", "UpToDate", "SWHardeningNeeded" },
		{ "UpToDate", "OutOfDate", "UpToDate", "OutOfDate" },
		{ "SWHardeningNeeded", "UpToDate", "OutOfDate", "OutOfDate" },
		{ "ConfigurationNeeded", "OutOfDate", "UpToDate", "OutOfDateConfigurationNeeded" },
		{ "ConfigurationAndSWHardeningNeeded", "UpToDate", "OutOfDate",
		  "OutOfDateConfigurationNeeded" },
		{ "Revoked", "UpToDate", "UpToDate", "Revoked" },
		{ "OutOfDate", "Revoked", "UpToDate", "Revoked" },
		{ "UpToDate", "UpToDate", "Revoked", "Revoked" },
		{ "UpToDate", "Splendid", "UpToDate", "unknown" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_platform struct platform platform =
			platform_make(cases[i][0], cases[i][1], cases[i][2]);

		expect(&platform, cases[i][3]);
	}
}

TEST(every_component_counts)
{
	cleanup_platform struct platform platform =
		platform_make("UpToDate", "UpToDate", "UpToDate");
	uint8_t *tee = platform.quote.body.tee_tcb_svn;

	for (size_t i = 0; i < TDX_SVN_COUNT; i++) {
		change_expect(&platform, &platform.pck.svns[i], 4, "OutOfDate");
		change_expect(&platform, &platform.pck.svns[i], 1, "no matching level");
		change_expect(&platform, &tee[i], 4, i < 2 ? "no matching level" : "OutOfDate");
	}
	change_expect(&platform, platform.qe.isvsvn, 4, "no matching level");
	platform.pck.pcesvn = 4;
	expect(&platform, "OutOfDate");
}

TEST(identities_must_be_intels)
{
	cleanup_platform struct platform platform =
		platform_make("UpToDate", "UpToDate", "UpToDate");

	change_expect(&platform, &platform.qe.mrsigner[31], 1, "tdx.qe_identity");
	change_expect(&platform, platform.qe.isvprodid, 1, "tdx.qe_identity");
	change_expect(&platform, platform.qe.miscselect, 1, "tdx.qe_identity");
	change_expect(&platform, platform.qe.attributes, 2, "tdx.qe_identity"); /* debug */
	change_expect(&platform, platform.qe.attributes, 4, "UpToDate");        /* masked */
	change_expect(&platform, &platform.quote.body.mrsignerseam[47], 1, "tdx.module");
	change_expect(&platform, platform.quote.body.seam_attributes, 1, "tdx.module");
}

TEST(an_updated_module_advises_a_relaunch)
{
	cleanup_platform struct platform platform =
		platform_make("UpToDate", "OutOfDate", "UpToDate");
	struct tdx_body *body = &platform.quote.body;

	platform.quote.body_type = TDX_BODY_1_5;
	memcpy(body->tee_tcb_svn2, body->tee_tcb_svn, TDX_SVN_COUNT);
	expect(&platform, "OutOfDate");
	body->tee_tcb_svn2[0] = 9;
	expect(&platform, "TDRelaunchAdvised");
	change_expect(&platform, platform.pck.svns, 4, "OutOfDate");
	change_expect(&platform, body->tee_tcb_svn, 9, "UpToDate");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(statuses_merge_as_intel_says),
		cmocka_unit_test(every_component_counts),
		cmocka_unit_test(identities_must_be_intels),
		cmocka_unit_test(an_updated_module_advises_a_relaunch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
