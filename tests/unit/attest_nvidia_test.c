/* NVIDIA's real evidence, damaged. SWEEP=N in the environment makes N changes to each file. */
#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "attest/nvidia/nvidia.h"
#include "attest/verify/date.h"
#include "attest/verify/x509.h"

#define CASES "../shared/attestation/evidence/nvidia/"
#define SWEEP_DEFAULT 8

static const struct sample {
	const char *folder, *at;
} samples[] = {
	{ "h100-full", "2025-08-21T12:00:00" }, { "h100-rim-mismatch", "2025-06-01" },
	{ "h100-no-rim", "2025-06-01" },        { "blackwell-a", "2026-03-01" },
	{ "nvswitch", "2026-06-01" },           { "hgx-ppcie/gpu3", "2026-03-01" },
	{ "hgx-ppcie/switch2", "2026-03-01" },
};

/* Whether the verdict blames this file. */
static bool is_caught(const struct sample *sample, const struct evidence *evidence,
		      const char *file)
{
	cleanup_appraisal struct appraisal appraisal = {};
	struct verify_context context = {};

	assert_int_equal(date_parse(sample->at, &context.at), 0);
	nvidia_verify(evidence, &context, &appraisal);
	if (!appraisal.authentic)
		return appraisal.rejected;
	for (size_t i = 0; appraisal.rejected && i < json_array_size(appraisal.reasons); i++) {
		const char *reason = json_string_value(json_array_get(appraisal.reasons, i));

		if (strstr(reason, file) && !strstr(reason, "there is no"))
			return true;
	}
	return false;
}

/* As DER, since PEM has bits that mean nothing. */
static void chain_unarmour(struct evidence *evidence)
{
	cleanup_x509_list x509_list *list = NULL;
	uint8_t der[8192], *end = der;
	struct error error;

	assert_int_equal(x509_list_read(evidence_get(evidence, "certs.pem"), &list, &error), 0);
	for (int i = 0; i < sk_X509_num(list); i++)
		i2d_X509(sk_X509_value(list, i), &end);
	assert_int_equal(evidence_add(evidence, "certs.pem", der, end - der), 0);
}

/* So has the base64 in a RIM's signature: in its line breaks, and next to its padding. */
static bool is_slack(const struct evidence_file *file, size_t at)
{
	const char *text = (const char *)file->bytes.data;
	const char *signature = strstr(file->name, ".xml") ? strstr(text, "SignatureValue") : NULL;

	return signature && text + at > signature &&
	       (isspace(text[at]) || text[at] == '=' || text[at + 1] == '=');
}

static void flips(const struct sample *sample, struct evidence *evidence,
		  struct evidence_file *file, long count)
{
	uint8_t *data = (uint8_t *)file->bytes.data;

	while (count--) {
		const size_t at = (size_t)random() % file->bytes.len;
		const uint8_t bit = 1 << random() % 8;

		if (is_slack(file, at))
			continue;
		data[at] ^= bit;
		if (!is_caught(sample, evidence, file->name))
			fail_msg("%s/%s passes with byte %zu ^ %#x", sample->folder, file->name, at,
				 bit);
		data[at] ^= bit;
	}
}

static void cuts(const struct sample *sample, struct evidence *evidence, struct evidence_file *file,
		 long count)
{
	const size_t len = file->bytes.len;

	/* The last byte may be a line break, or padding. */
	for (long i = 0; i < count / 4 + 2; i++) {
		file->bytes.len = i == 0 ? 0 : i == 1 ? len - 2 : (size_t)random() % (len - 1);
		if (!is_caught(sample, evidence, file->name))
			fail_msg("%s/%s passes cut to %zu bytes", sample->folder, file->name,
				 file->bytes.len);
	}
	file->bytes.len = len;
}

static void sweep(void (*damage)(const struct sample *, struct evidence *, struct evidence_file *,
				 long))
{
	const long count = getenv("SWEEP") ? strtol(getenv("SWEEP"), NULL, 10) : SWEEP_DEFAULT;

	if (access(CASES, R_OK) < 0) {
		print_message("%s is absent\n", CASES);
		skip();
	}
	srandom(7);
	for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples);
	     sample++) {
		cleanup_evidence struct evidence evidence = {};
		struct error error;
		char folder[256];

		snprintf(folder, sizeof(folder), CASES "%s", sample->folder);
		assert_int_equal(evidence_load(&evidence, folder, &error), 0);
		chain_unarmour(&evidence);
		for (size_t i = 0; i < evidence.count; i++) {
			if (strcmp(evidence.files[i].name, "nonce.hex") == 0)
				continue;
			assert_false(is_caught(sample, &evidence, evidence.files[i].name));
			damage(sample, &evidence, &evidence.files[i], count);
		}
	}
}

static void a_flipped_bit_fails(void **state)
{
	(void)state;
	sweep(flips);
}

static void a_cut_file_fails(void **state)
{
	(void)state;
	sweep(cuts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flipped_bit_fails),
		cmocka_unit_test(a_cut_file_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
