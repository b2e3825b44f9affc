#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <string.h>

#include "attest/collect/certs.h"
#include "attest/kbs/reply.h"
#include "attest/kbs/wire.h"

#define EVIDENCE "../shared/attestation/evidence/"
#define NONCE "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define TEXT(text) ((struct bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

static struct error error;

static json_t *key_make(void)
{
	return json_pack("{ss ss ss ss ss}", "kty", "EC", "crv", "P-256", "alg", "ECDH-ES+A256KW",
			 "x", "axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY", "y",
			 "T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU");
}

static void assert_hex(const uint8_t *data, size_t len, const char *expected)
{
	cleanup_json json_t *hex = bytes_encode(data, len, ENCODING_HEX);

	assert_string_equal(json_string_value(hex), expected);
}

static void assert_same(const struct evidence *a, const struct evidence *b, const char *name)
{
	const struct bytes first = evidence_get(a, name), second = evidence_get(b, name);

	assert_int_equal(first.len, second.len);
	if (first.len)
		assert_memory_equal(first.data, second.data, first.len);
}

static void test_worked_example(void **state __attribute__((unused)))
{
	cleanup_json json_t *key = key_make();
	uint8_t digest[WIRE_REPORT_DATA_SIZE];

	json_object_set_new(key, "kid", json_string("is not hashed"));
	assert_int_equal(wire_gpu_nonce(NONCE, key, digest), 0);
	assert_hex(digest, 32, "1f0628a69ac132453783cfa3e29bec54eb45ad7eabd5794753cf0bf05ecbf2cd");
	assert_int_equal(wire_report_data(NONCE, key, "", digest), 0);
	assert_hex(digest, 64,
		   "9edc01b09e997f6578d6bd8f7fc2b28dfaaf4e5417793667b7ece025d50c7cf5"
		   "b9b0f7d2bbbcebe25d2f53bd33807ce300000000000000000000000000000000");
	json_object_set_new(key, "x", json_integer(1));
	assert_int_equal(wire_gpu_nonce(NONCE, key, digest), -EINVAL);
}

/* Through text, as on the wire. Returns what was sent. */
static json_t *round_trip(const char *tee, const struct evidence *cpu, struct evidence *again)
{
	cleanup_json json_t *primary = NULL;
	cleanup_free char *text = NULL;
	json_t *received;

	assert_int_equal(wire_cpu_encode(tee, cpu, &primary, &error), 0);
	text = json_dumps(primary, JSON_COMPACT);
	received = json_loads(text, 0, NULL);
	assert_int_equal(wire_cpu_decode(tee, received, again, &error), 0);
	return received;
}

static void test_real_reports_need_no_private_member(void **state __attribute__((unused)))
{
	static const char *const names[] = { "report.bin", "vek.der",   "chain.pem",
					     "crl.der",    "quote.bin", "ccel.bin" };
	glob_t found;

	if (glob(EVIDENCE "{snp,tdx}/*", GLOB_BRACE, NULL, &found) != 0)
		skip();
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];
		cleanup_evidence struct evidence cpu = {}, again = {};
		cleanup_json json_t *sent = NULL;
		const json_t *tcb;

		assert_int_equal(evidence_load(&cpu, folder, &error), 0);
		sent = round_trip(strstr(folder, "/snp/") ? "snp" : "tdx", &cpu, &again);
		assert_null(json_object_get(sent, "gpuguard"));
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			assert_same(&cpu, &again, names[j]);
		tcb = json_object_get(json_object_get(sent, "attestation_report"), "reported_tcb");
		if (strstr(folder, "turin-v5"))
			assert_int_equal(json_integer_value(json_object_get(tcb, "snp")), 4);
		if (strstr(folder, "genoa-v3"))
			assert_int_equal(json_integer_value(json_object_get(tcb, "snp")), 23);
	}
	globfree(&found);
}

static void test_real_devices(void **state __attribute__((unused)))
{
	cleanup_evidence struct evidence gpus = {}, again = {};
	cleanup_free char *text = NULL;

	if (evidence_load(&gpus, EVIDENCE "nvidia/hgx-ppcie", &error) < 0)
		skip();
	assert_int_equal(wire_gpus_encode(&gpus, &text, &error), 0);
	assert_int_equal(wire_gpus_decode(text, &again, &error), 0);
	assert_int_equal(again.count, 2 * 12);
	for (size_t i = 0; i < again.count; i++)
		assert_same(&gpus, &again, again.files[i].name);
}

static void test_any_report_survives(void **state __attribute__((unused)))
{
	unsigned int seed = 7;

	for (int round = 0; round < 200; round++) {
		cleanup_evidence struct evidence cpu = {}, again = {};
		uint8_t report[1184] = { 2 + round % 4 };

		for (int left = round % 7; left > 0; left--)
			report[rand_r(&seed) % sizeof(report)] = rand_r(&seed);
		evidence_add(&cpu, "report.bin", report, sizeof(report));
		evidence_add(&cpu, "guard.log", report, rand_r(&seed) % sizeof(report));
		json_decref(round_trip("snp", &cpu, &again));
		assert_same(&cpu, &again, "report.bin");
		assert_same(&cpu, &again, "guard.log");
	}
}

static void test_malformed_report(void **state __attribute__((unused)))
{
	static const uint8_t zeroes[1184];
	static const char *const cases[][2] = {
		{ "vmpl", "-1" },         { "vmpl", "4294967296" }, { "policy", "1.5" },
		{ "host_data", "[1]" },   { "chip_id", "null" },    { "cpuid_step", "256" },
		{ "reported_tcb", "{}" }, { "signature", "\"\"" },
	};
	cleanup_evidence struct evidence cpu = {}, again = {};

	evidence_add(&cpu, "report.bin", zeroes, sizeof(zeroes));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_json json_t *sent = round_trip("snp", &cpu, &again);

		json_object_set_new(json_object_get(sent, "attestation_report"), cases[i][0],
				    json_loads(cases[i][1], JSON_DECODE_ANY, NULL));
		assert_int_equal(wire_cpu_decode("snp", sent, &again, &error), -EBADMSG);
		assert_non_null(strstr(error.text, cases[i][0]));
	}
}

static void test_only_known_files_arrive(void **state __attribute__((unused)))
{
	cleanup_json json_t *primary =
		json_pack("{ss s{si ss ss ss}}", "quote", "AA==", "gpuguard", "version", 1,
			  "guard.log", "AA==", "tcb_info.json", "AA==", "../x", "AA==");
	cleanup_evidence struct evidence cpu = {};

	assert_int_equal(wire_cpu_decode("tdx", primary, &cpu, &error), 0);
	assert_int_equal(cpu.count, 2);
	assert_int_equal(wire_cpu_decode("az-tdx-vtpm", primary, &cpu, &error), -EBADMSG);
	json_object_set_new(json_object_get(primary, "gpuguard"), "version", json_integer(2));
	assert_int_equal(wire_cpu_decode("tdx", primary, &cpu, &error), -EBADMSG);
}

static int devices_decode(size_t count, struct evidence *gpus)
{
	json_t *list = json_array();
	cleanup_json json_t *all = json_pack("{s{so}}", "nvidia", "device_evidence_list", list);
	cleanup_free char *text = NULL;

	while (count--)
		json_array_append_new(
			list, json_pack("{ss ss}", "evidence", "11E001FF", "certificate", ""));
	text = json_dumps(all, 0);
	return wire_gpus_decode(text, gpus, &error);
}

static void test_device_list(void **state __attribute__((unused)))
{
	cleanup_evidence struct evidence gpus = {};

	assert_int_equal(wire_gpus_decode("", &gpus, &error), 0);
	assert_int_equal(wire_gpus_decode("{\"other\":{}}", &gpus, &error), -EBADMSG);
	assert_int_equal(devices_decode(WIRE_DEVICES_MAX + 1, &gpus), -EBADMSG);
	assert_int_equal(gpus.count, 0);
	assert_int_equal(devices_decode(WIRE_DEVICES_MAX, &gpus), 0);
	assert_hex(evidence_get(&gpus, "gpu63/report.bin").data, 4, "11e001ff");
}

static void test_certificate_table(void **state __attribute__((unused)))
{
	uint8_t table[50] = "\x63\xda\x75\x8d\xe6\x64\x45\x64\xad\xc5\xf4\xb9\x3b\xe8\xac\xcd"
			    "\x30\0\0\0\x02";
	struct certs certs;

	assert_int_equal(certs_parse((struct bytes){ table, 50 }, &certs, &error), 0);
	assert_ptr_equal(certs.of[CERTS_VCEK].data, table + 48);
	for (size_t len = 1; len < sizeof(table); len++)
		assert_int_equal(certs_parse((struct bytes){ table, len }, &certs, &error),
				 -EBADMSG);
	memset(table + 16, 0xff, 4);
	assert_int_equal(certs_parse((struct bytes){ table, 50 }, &certs, &error), -EBADMSG);
}

static void test_a_refusal_is_not_an_outage(void **state __attribute__((unused)))
{
	const struct bytes problem = TEXT("{\"detail\":\"no\\u001b[2J\"}");
	json_t *reply = NULL;

	assert_int_equal(reply_parse(401, problem, &reply, &error), -EACCES);
	assert_string_equal(error.text, "the broker refused: no\\x1b[2J");
	assert_int_equal(reply_parse(404, problem, &reply, &error), -ENOENT);
	assert_int_equal(reply_parse(429, problem, &reply, &error), -EAGAIN);
	assert_int_equal(reply_parse(403, TEXT("<html>"), &reply, &error), -EPROTO);
	assert_int_equal(reply_parse(200, TEXT("[]"), &reply, &error), -EBADMSG);
	assert_null(reply);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_worked_example),
		cmocka_unit_test(test_real_reports_need_no_private_member),
		cmocka_unit_test(test_real_devices),
		cmocka_unit_test(test_any_report_survives),
		cmocka_unit_test(test_malformed_report),
		cmocka_unit_test(test_only_known_files_arrive),
		cmocka_unit_test(test_device_list),
		cmocka_unit_test(test_certificate_table),
		cmocka_unit_test(test_a_refusal_is_not_an_outage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
