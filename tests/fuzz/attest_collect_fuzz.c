/* What a client reads from others: the host's certificate table, the guard's log, and replies. */
#include <assert.h>
#include <string.h>

#include "attest/collect/certs.h"
#include "attest/collect/internal.h"
#include "attest/kbs/reply.h"

static void check_reply(int status, struct bytes body)
{
	cleanup_json json_t *reply = NULL;
	struct error error = {};
	const char *nonce;

	if (reply_parse(status, body, &reply, &error) == 0) {
		assert(status == 200 && json_is_object(reply));
		assert(reply_challenge(reply, &nonce, &error) < 0 || *nonce);
	}
	for (const char *at = error.text; *at; at++)
		assert((unsigned char)*at >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes input = { data, size };
	cleanup_evidence struct evidence cpu = {};
	struct certs certs;
	struct error error;
	int pcr;

	if (certs_parse(input, &certs, &error) == 0)
		certs_add(&certs, &cpu);
	if (collect_log_pcr(input, &pcr, &error) == 0)
		assert(pcr >= -1 && pcr < 24);
	check_reply(200, input);
	check_reply(401, input);
	return 0;
}
