/* The guard's binding, with logs, registers and TPM quotes made here. */
#include <openssl/ec.h>
#include <openssl/sha.h>

#include "attest/verify/guest.h"
#include "attest_cpu_support.h"

#define NEW "gpuguard.io load " HEX32("11")
#define OLD "gpuguard.io load " HEX32("22")
#define ALIEN "gpuguard.io load " HEX32("33")
#define OFF "gpuguard.io off -"
#define EVENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define DIGESTS "digests: [" HEX32("11") ", " HEX32("22") "]"
#define RTMR3(more) reference_of(PINNED_TDX "guard: {binding: rtmr3, " DIGESTS ", " more "}")

struct machine {
	struct evidence evidence;
	uint8_t value[48], report_data[64], launch_data[48];
};

static void machine_done(struct machine *machine)
{
	evidence_done(&machine->evidence);
}

static void log_make(struct machine *machine, const char *name, uint8_t start,
		     const char *const *events)
{
	const size_t size = name[0] == 'r' ? 48 : 32;
	uint8_t *(*hash)(const uint8_t *, size_t, uint8_t *) = size == 48 ? SHA384 : SHA256;
	char text[2048];
	int len;

	memset(machine->value, start, size);
	len = sprintf(text, "gpuguard-log 1 %s %s\n", name, x509_hex(machine->value, size).text);
	for (; *events; events++) {
		uint8_t both[96];

		hash((const uint8_t *)*events, strlen(*events),
		     mempcpy(both, machine->value, size));
		hash(both, 2 * size, machine->value);
		len += sprintf(text + len, "%s\n", *events);
	}
	assert_int_equal(evidence_add(&machine->evidence, "guard.log", text, len), 0);
}

/* Takes the reference. */
static void expect(const struct machine *machine, const char *tee, struct reference *reference,
		   const char *reason)
{
	const bool tdx = tee[0] == 't';
	const struct guest guest = { tee,
				     machine->report_data,
				     { machine->launch_data, tdx ? 48 : 32 },
				     tdx ? machine->value : NULL };
	cleanup_appraisal struct appraisal appraisal = {};

	guest_check(&guest, &machine->evidence, &(struct verify_context){ .reference = reference },
		    &appraisal);
	reference_free(reference);
	reason_expect(&appraisal, reason);
}

static void rtmr3_expect(uint8_t start, const char *const *events, struct reference *reference,
			 const char *reason)
{
	CLEANUP(machine_done) struct machine machine = {};

	log_make(&machine, "rtmr3", start, events);
	expect(&machine, "tdx", reference, reason);
}

TEST(the_last_event_decides)
{
	rtmr3_expect(0, EVENTS(NEW), RTMR3(""), NULL);
	rtmr3_expect(0xcc, EVENTS(ALIEN, OFF, OLD), RTMR3("history: last"), NULL);
	rtmr3_expect(0, EVENTS(NEW, ALIEN), RTMR3(""), "guard.digest: 3333");
	rtmr3_expect(0, EVENTS(NEW, OFF), RTMR3(""), "guard.digest: the last event turned");
	rtmr3_expect(0xcc, EVENTS(NULL), RTMR3(""), "guard.digest: the log shows no load");
	rtmr3_expect(0, EVENTS("other.io load x", NEW), RTMR3(""), "guard.log: line 2");
}

TEST(the_whole_history_can_count)
{
	rtmr3_expect(0, EVENTS(OLD, NEW), RTMR3("history: all"), NULL);
	rtmr3_expect(0, EVENTS(ALIEN, NEW), RTMR3("history: all"), "guard.history: event 1 loaded");
	rtmr3_expect(0, EVENTS(OLD, OFF, NEW), RTMR3("history: all"),
		     "guard.history: event 2 turned");
	rtmr3_expect(0xcc, EVENTS(NEW), RTMR3("history: all"), "guard.history: the log starts");
	rtmr3_expect(0xcc, EVENTS(NEW), RTMR3("history: all, start: " HEX48("cc")), NULL);
	rtmr3_expect(0xdd, EVENTS(NEW), RTMR3("start: " HEX48("cc")),
		     "guard.history: the log starts");
}

TEST(no_cut_of_a_log_hides_its_end)
{
	CLEANUP(machine_done) struct machine machine = {};
	struct bytes *log;

	expect(&machine, "tdx", RTMR3(""), "guard.log: guard.log is missing");
	log_make(&machine, "rtmr3", 0, EVENTS(NEW, OFF, OLD));
	expect(&machine, "tdx", RTMR3(""), NULL);
	for (log = &machine.evidence.files[0].bytes; log->len > 0;) {
		log->len--;
		expect(&machine, "tdx", RTMR3(""), "guard.");
	}
	log_make(&machine, "pcr14", 0, EVENTS(NEW));
	expect(&machine, "tdx", RTMR3(""), "guard.log: the log is of PCR 14");
	expect(&machine, "snp",
	       reference_of(PINNED_SNP PINNED_TDX "guard: {binding: rtmr3, " DIGESTS "}"),
	       "guard.binding");
}

TEST(launch_data_holds_the_digest)
{
	static const char policy[] = PINNED_SNP PINNED_TDX "guard: {binding: launch, " DIGESTS "}";
	struct machine machine = {};

	expect(&machine, "snp", reference_of(policy), "guard.digest");
	memset(machine.launch_data, 0x22, 32);
	expect(&machine, "snp", reference_of(policy), NULL);
	expect(&machine, "tdx", reference_of(policy), NULL);
	machine.launch_data[47] = 1;
	expect(&machine, "tdx", reference_of(policy), "guard.digest: MRCONFIGID");
}

static void quote_make(struct machine *machine, EVP_PKEY *key, int pcr, uint8_t type)
{
	uint8_t quote[111] = {
		0xff, 'T', 'C', 'G', 0x80, type, [9] = 32, [70] = 1, [72] = 0x0b, 3, [78] = 32
	};
	uint8_t signature[72] = { 0, 0x18, 0, 0x0b, 0, 32, [39] = 32 }, der[80], digest[32];
	const size_t quote_len = sizeof(quote);
	EVP_PKEY_CTX *signer = EVP_PKEY_CTX_new(key, NULL);
	const uint8_t *at = der;
	size_t len = sizeof(der);
	ECDSA_SIG *pair;

	SHA256(machine->report_data, 64, quote + 10);
	quote[74 + pcr / 8] = 1 << pcr % 8;
	SHA256(machine->value, 32, quote + 79);
	assert_int_equal(EVP_PKEY_sign_init(signer), 1);
	assert_int_equal(EVP_PKEY_sign(signer, der, &len, SHA256(quote, quote_len, digest), 32), 1);
	pair = d2i_ECDSA_SIG(NULL, &at, (long)len);
	BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature + 6, 32);
	BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + 40, 32);
	ECDSA_SIG_free(pair);
	EVP_PKEY_CTX_free(signer);
	evidence_add(&machine->evidence, "tpm_quote.bin", quote, quote_len);
	evidence_add(&machine->evidence, "tpm_signature.bin", signature, sizeof(signature));
}

#define PCR(number, key)                                                                     \
	reference_of(PINNED_SNP "guard: {binding: pcr, pcr: %d, tpm_keys: %s, " DIGESTS "}", \
		     number, key)

TEST(a_listed_tpm_vouches_for_the_pcr)
{
	CLEANUP(machine_done) struct machine machine = {};
	EVP_PKEY *key = EVP_EC_gen("P-256"), *other = EVP_EC_gen("P-256");
	uint8_t public[128], *end = public, digest[32];
	struct x509_text id;

	i2d_PUBKEY(key, &end);
	id = x509_hex(SHA256(public, end - public, digest), sizeof(digest));
	log_make(&machine, "pcr14", 0, EVENTS(NEW));
	expect(&machine, "snp", PCR(14, id.text), "guard.tpm_quote: tpm_quote.bin is missing");
	evidence_add(&machine.evidence, "tpm_key.pem", public, end - public);
	quote_make(&machine, key, 14, 0x18);
	expect(&machine, "snp", PCR(14, id.text), NULL);
	expect(&machine, "snp", PCR(14, HEX32("00")), "guard.tpm_key");
	expect(&machine, "snp", PCR(13, id.text), "guard.log: the log is not of PCR 13");
	machine.report_data[63] = 1;
	expect(&machine, "snp", PCR(14, id.text),
	       "guard.tpm_quote: the quote was made for another");
	quote_make(&machine, other, 14, 0x18);
	expect(&machine, "snp", PCR(14, id.text), "guard.tpm_quote: the TPM's key did not sign");
	quote_make(&machine, key, 16, 0x18);
	expect(&machine, "snp", PCR(14, id.text), "guard.tpm_quote: the quote is of PCR 16");
	quote_make(&machine, key, 14, 0x17);
	expect(&machine, "snp", PCR(14, id.text),
	       "guard.tpm_quote: tpm_quote.bin: it is not a quote");
	quote_make(&machine, key, 14, 0x18);
	log_make(&machine, "pcr14", 0, EVENTS(OLD));
	expect(&machine, "snp", PCR(14, id.text), "guard.replay");
	EVP_PKEY_free(key);
	EVP_PKEY_free(other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_event_decides),
		cmocka_unit_test(the_whole_history_can_count),
		cmocka_unit_test(no_cut_of_a_log_hides_its_end),
		cmocka_unit_test(launch_data_holds_the_digest),
		cmocka_unit_test(a_listed_tpm_vouches_for_the_pcr),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
