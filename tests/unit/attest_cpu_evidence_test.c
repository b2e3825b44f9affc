/* Seeded sweeps of flipped bits and cuts over the evidence that AMD and Intel signed. */
#include "attest/verify/date.h"
#include "attest/verify/tdx.h"
#include "attest_cpu_support.h"

#define SHARED "../shared/attestation/evidence/"
#define REPORT_ROUNDS 48
#define OTHER_ROUNDS 6

static const struct sample {
	const char *name, *date;
} samples[] = {
	{ "snp/milan-v2", "2026-03-01" },      { "snp/milan-v2-debug", "2026-03-01" },
	{ "snp/milan-v2-crl", "2023-01-01" },  { "snp/milan-v3", "2026-03-01" },
	{ "snp/milan-v3-vlek", "2025-06-01" }, { "snp/genoa-v3", "2026-03-01" },
	{ "snp/turin-v5", "2026-03-01" },      { "tdx/v4-uptodate", "2025-07-01" },
	{ "tdx/v5-a", "2026-03-20" },          { "tdx/v5-old-tcb", "2026-03-01" },
	{ "tdx/v4-debug", "2026-03-20" },      { "tdx/v4-2023-trailing", "2023-07-01" },
	{ "tdx/v4-eventlog", "2026-02-01" },   { "tdx/v4-b", "2026-02-01" },
};

static void sample_load(const struct sample *sample, struct evidence *evidence,
			struct verify_context *context)
{
	struct error error;
	char path[128];

	if (access(SHARED, F_OK) < 0) {
		print_message(SHARED " is absent\n");
		skip();
	}
	snprintf(path, sizeof(path), SHARED "%s", sample->name);
	assert_int_equal(evidence_load(evidence, path, &error), 0);
	assert_int_equal(date_parse(sample->date, &context->at), 0);
}

static bool is_authentic(const struct sample *sample, const struct evidence *evidence,
			 const struct verify_context *context)
{
	cleanup_appraisal struct appraisal appraisal = {};

	(sample->name[0] == 's' ? snp_verify : tdx_verify)(evidence, context, &appraisal);
	assert_true(appraisal.authentic || json_array_size(appraisal.reasons) > 0);
	return appraisal.authentic;
}

/* A PEM file's armour and a quote's padding are signed by nobody, so those are left alone. */
static bool is_signed(const struct evidence_file *file, size_t at)
{
	const uint8_t *data = file->bytes.data, *line = memrchr(data, '\n', at);
	const uint8_t *end = memchr(data + at, '\n', file->bytes.len - at);
	struct tdx_quote quote;
	struct error error;

	if (strcmp(file->name, "quote.bin") == 0) {
		assert_int_equal(tdx_quote_parse(file->bytes, &quote, &error), 0);
		if (data + at < quote.chain.data)
			return true;
		if (data + at >= quote.trailing.data)
			return false;
	} else if (strstr(file->name, ".json")) {
		return data + at < (const uint8_t *)strstr((const char *)data, "\"signature\"");
	} else if (!strstr(file->name, ".pem")) {
		return true;
	}
	return line && end && end - line == 65 && end > data + at && !memchr(line, '=', 65);
}

static void file_sweep(const struct sample *sample, struct evidence *evidence,
		       struct evidence_file *file, const struct verify_context *context)
{
	const size_t len = file->bytes.len,
		     rounds = strstr(file->name, ".bin") ? REPORT_ROUNDS : OTHER_ROUNDS;
	uint8_t *data = (uint8_t *)file->bytes.data;

	for (size_t round = 0; round < rounds; round++) {
		const uint8_t bit = 1 << random_below(8);
		size_t at;

		do
			at = random_below(len);
		while (!is_signed(file, at));
		data[at] ^= bit;
		if (is_authentic(sample, evidence, context))
			fail_msg("%s/%s: bit 0x%x of byte %zu", sample->name, file->name, bit, at);
		data[at] ^= bit;
		file->bytes.len = round ? at : 0;
		if (is_authentic(sample, evidence, context))
			fail_msg("%s/%s: cut to %zu bytes", sample->name, file->name,
				 file->bytes.len);
		file->bytes.len = len;
	}
}

TEST(damage_is_never_authentic)
{
	for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples);
	     sample++) {
		cleanup_evidence struct evidence evidence = {};
		struct verify_context context = {};

		sample_load(sample, &evidence, &context);
		for (size_t i = 0; i < evidence.count; i++)
			if (strcmp(evidence.files[i].name, "ccel.bin") != 0)
				file_sweep(sample, &evidence, &evidence.files[i], &context);
		assert_true(is_authentic(sample, &evidence, &context));
	}
}

static void machine_expect(const char *tee, const struct evidence *cpu,
			   struct verify_context context, struct reference *reference,
			   const char *reason)
{
	cleanup_appraisal struct appraisal appraisal = {};

	context.reference = reference;
	machine_verify(tee, cpu, NULL, &context, &appraisal);
	reference_free(reference);
	reason_expect(&appraisal, reason);
	assert_int_equal(appraisal_accepted(&appraisal), !reason);
}

TEST(a_machine_is_denied_by_default)
{
	cleanup_evidence struct evidence cpu = {};
	struct verify_context context = {};
	const uint8_t *report;
	char pinned[160];

	sample_load(&samples[0], &cpu, &context);
	report = evidence_get(&cpu, "report.bin").data;
	snprintf(pinned, sizeof(pinned), "snp: {measurements: %.96s}\n",
		 x509_hex(report + 0x90, 48).text);
	machine_expect("snp", &cpu, context, reference_of("%s", pinned), "policy.nonce");
	context.report_data = (struct bytes){ report + 0x50, 64 };
	machine_expect("snp", &cpu, context, reference_of("%s", pinned), NULL);
	machine_expect("snp", &cpu, context, NULL, "policy.measurement");
	machine_expect("snp", &cpu, context, reference_of("snp: {vmpl: 0}"), "policy.measurement");
	machine_expect("sample", &cpu, context, reference_of("%s", pinned), "policy.tee");
	machine_expect("snp", &cpu, context, reference_of("%snvidia: {gpus: 0}", pinned), NULL);
	machine_expect("snp", &cpu, context, reference_of("%snvidia: {gpus: 1}", pinned),
		       "nvidia.count");
	machine_expect("snp", &cpu, context, reference_of("%snvidia: {}", pinned), "nvidia.count");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_is_never_authentic),
		cmocka_unit_test(a_machine_is_denied_by_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
