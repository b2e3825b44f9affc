/* What a reference policy may say, and the dates of --at. */
#include "attest/verify/date.h"
#include "attest_cpu_support.h"

#define V1 "version: 1\n"
#define DIGESTS "digests: [" HEX32("11") "]"

static void refusal_expect(const char *text, size_t len, const char *start)
{
	cleanup_reference struct reference *reference = NULL;
	struct error error = {};

	if (reference_parse("p", text, len, &reference, &error) == 0 ||
	    strncmp(error.text, start, strlen(start)) != 0)
		fail_msg("expected %s; got %s", start, error.text);
}

TEST(refusals_name_their_place_and_cause)
{
	static const char *const cases[][2] = {
		{ "snp: {}", "p:1:1: the reference policy needs \"version: 1\"" },
		{ "version: 2", "p:1:10: version \"2\" is not supported" },
		{ V1 "snp: {measurement: []}",
		  "p:2:7: unknown key \"measurement\" in snp; did you mean" },
		{ V1 "snp: {measurements: [abcd]}",
		  "p:2:22: snp.measurements must have 96 hex digits, not 4" },
		{ V1 "nonce: xy", "p:2:8: nonce must be pairs of hex digits" },
		{ V1 "nonce: " HEX48("00") HEX32("00"),
		  "p:2:8: nonce must have 2 to 128 hex digits" },
		{ V1 "snp: {min_tcb: {snp: 256}}", "p:2:22: snp must be a number from 0 to 255" },
		{ V1 "tdx: {statuses: [Revoked]}", "p:2:18: unknown value \"Revoked\"" },
		{ V1 "test_roots: []", "p:2:1: test_roots needs \"environment: test\"" },
		{ V1 "guard: {binding: launch, " DIGESTS "}",
		  "p:2:1: guard needs a pinned boot image" },
		{ V1 "tdx: {mrtd: [], rtmr0: [], rtmr1: []}\nguard: {binding: rtmr3, " DIGESTS "}",
		  "p:3:1: guard needs a pinned boot image" },
		{ V1 PINNED_TDX "snp: {}\nguard: {binding: launch, " DIGESTS "}",
		  "p:4:1: guard needs a pinned boot image" },
		{ V1 PINNED_SNP "guard: {binding: launch}", "p:3:1: guard needs digests" },
		{ V1 PINNED_SNP "guard: {" DIGESTS "}", "p:3:1: guard needs a binding" },
		{ V1 PINNED_SNP "guard: {binding: rtmr3, " DIGESTS "}",
		  "p:3:1: the binding rtmr3 needs a tdx section" },
		{ V1 PINNED_SNP "guard: {binding: pcr, " DIGESTS "}",
		  "p:3:1: the binding pcr needs guard.tpm_keys" },
		{ V1 PINNED_SNP "guard: {pcr: 16}",
		  "p:3:14: guard.pcr must be a number from 0 to 15" },
		{ V1 PINNED_TDX "guard: {pcr: 14, binding: rtmr3, " DIGESTS "}",
		  "p:3:9: guard.pcr is only for the binding pcr" },
		{ V1 PINNED_TDX "guard: {history: all, binding: launch, " DIGESTS "}",
		  "p:3:9: guard.history is not for the binding launch" },
		{ V1 PINNED_TDX "guard: {start: 00, binding: rtmr3, " DIGESTS "}",
		  "p:3:16: guard.start must have 96 hex digits" },
	};
	cleanup_free char *large = calloc(1, REFERENCE_SIZE_MAX + 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		refusal_expect(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	refusal_expect(large, REFERENCE_SIZE_MAX + 1, "p:1:1: the policy is larger than the limit");
}

TEST(a_list_without_entries_denies)
{
	cleanup_reference struct reference *reference = reference_of(
		"snp:\n  products:\n  signers: []\nnvidia: {drivers: 575.30, gpus: 8}");

	assert_false(reference_allows(reference->snp.products, "milan"));
	assert_false(reference_allows(reference->snp.signers, "vcek"));
	assert_true(reference_allows(reference->snp.chip_ids, "00"));
	assert_true(reference_allows(reference->nvidia.drivers, "575.30"));
	assert_false(reference_allows(reference->nvidia.drivers, "575.3"));
	assert_int_equal(reference->nvidia.gpus, 8);
	assert_int_equal(reference->nvidia.switches, -1);
}

TEST(dates_are_read_in_ordinary_forms)
{
	static const char *const noon[] = {
		"2026-03-01T12:00:00",
		"2026-03-01T12:00:00Z",
		"2026-03-01 12:00:00 UTC",
		"2026-03-01T12:00",
		"2026-03-01T12:00:00.123456+00:00",
		"2026-03-01T13:30:00+01:30",
		"2026-03-01 07:00:00 -0500",
		"2026/03/01 12:00",
		"20260301T120000Z",
		"20260301120000Z",
		"@1772366400",
		"1772366400",
		"Sun, 01 Mar 2026 12:00:00 GMT",
		"Mar  1 12:00:00 2026 GMT",
		"Sun Mar  1 12:00:00 UTC 2026",
	};
	static const char *const midnight[] = { "2026-03-01", "2026-3-1", "20260301",
						"1 March 2026", "March 1, 2026" };
	static const char *const wrong[] = { "",
					     "2026",
					     "2026-03",
					     "2026-02-30",
					     "2026-13-01",
					     "01/03/2026",
					     "26-03-01",
					     "2026-03-01T25:00",
					     "2026-03-01x",
					     "2026-03-01T12:00+99:00",
					     "@99999999999999999999",
					     "tomorrow" };
	time_t at;

	for (size_t i = 0; i < ARRAY_SIZE(noon); i++)
		if (date_parse(noon[i], &at) < 0 || at != 1772366400)
			fail_msg("%s", noon[i]);
	for (size_t i = 0; i < ARRAY_SIZE(midnight); i++)
		if (date_parse(midnight[i], &at) < 0 || at != 1772366400 - 12 * 3600)
			fail_msg("%s", midnight[i]);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		if (date_parse(wrong[i], &at) == 0)
			fail_msg("%s", wrong[i]);
	for (int round = 0; round < 1000; round++) {
		const time_t time = (time_t)random_below(INT32_MAX) * 3;

		assert_int_equal(date_parse(x509_date(time).text, &at), 0);
		assert_int_equal(at, time);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refusals_name_their_place_and_cause),
		cmocka_unit_test(a_list_without_entries_denies),
		cmocka_unit_test(dates_are_read_in_ordinary_forms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
