#include "attest/kbs/client.h"

#include <string.h>

#include "attest/jose/jwe.h"
#include "attest/kbs/reply.h"
#include "attest/kbs/transport.h"
#include "attest/kbs/wire.h"

#define ID_LEN_MAX 512
#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

struct kbs_client {
	struct collect_options options;
	struct transport *transport;
	EVP_PKEY *key; /* the session's */
	bool attested;
};

int kbs_client_new(const struct collect_options *options, struct kbs_client **ret,
		   struct error *error)
{
	cleanup_kbs_client struct kbs_client *client = calloc(1, sizeof(*client));
	int r;

	if (!client)
		return error_set(error, -ENOMEM, "cannot make a client: %m");
	client->options = *options;
	r = transport_new(options, &client->transport, error);
	if (r == 0)
		*ret = TAKE_PTR(client);
	return r;
}

void kbs_client_free(struct kbs_client *client)
{
	if (!client)
		return;
	transport_free(client->transport);
	EVP_PKEY_free(client->key);
	free(client);
}

int kbs_client_request(struct kbs_client *client, const char *path, const char *bearer_token,
		       const json_t *body, json_t **ret, struct error *error)
{
	cleanup_free char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
	cleanup_bytes struct bytes reply = {};
	int status;

	if (body && !text)
		return error_set(error, -ENOMEM, "cannot ask the broker: %m");
	status = transport_request(client->transport, path, bearer_token, text, &reply, error);
	return status < 0 ? status : reply_parse(status, reply, ret, error);
}

/* Takes the body. */
static int client_post(struct kbs_client *client, const char *path, json_t *body, json_t **ret,
		       struct error *error)
{
	cleanup_json json_t *own = body;

	return own ? kbs_client_request(client, path, NULL, own, ret, error)
		   : error_set(error, -ENOMEM, "cannot ask the broker: %m");
}

/* The GPUs come first, because the CPU's report covers what they said. */
static int answer_make(const struct kbs_client *client, const char *tee, const char *nonce,
		       json_t **ret, struct error *error)
{
	uint8_t gpu_nonce[WIRE_GPU_NONCE_SIZE], report_data[WIRE_REPORT_DATA_SIZE];
	cleanup_json json_t *key = jwk_encode(client->key), *primary = NULL;
	cleanup_evidence struct evidence cpu = {}, gpus = {};
	cleanup_free char *additional = NULL;
	int r = wire_gpu_nonce(nonce, key, gpu_nonce);

	if (r < 0)
		return error_set(error, r, "cannot hash the challenge: %m");
	if (collect_gpus(&client->options, gpu_nonce, &gpus, error) < 0 ||
	    wire_gpus_encode(&gpus, &additional, error) < 0)
		return -ENODEV;
	r = wire_report_data(nonce, key, additional, report_data);
	if (r < 0)
		return error_set(error, r, "cannot hash the challenge: %m");
	if (collect_cpu(&client->options, report_data, &cpu, error) < 0 ||
	    wire_cpu_encode(tee, &cpu, &primary, error) < 0)
		return -ENODEV;
	*ret = json_pack("{sn s{ss sO} s{sO ss}}", "init-data", "runtime-data", "nonce", nonce,
			 "tee-pubkey", key, "tee-evidence", "primary_evidence", primary,
			 "additional_evidence", additional);
	return 0;
}

int kbs_client_attest(struct kbs_client *client, struct error *error)
{
	cleanup_json json_t *challenge = NULL, *reply = NULL;
	const char *tee, *nonce = NULL;
	json_t *answer = NULL;
	int r;

	client->attested = false;
	transport_forget(client->transport);
	EVP_PKEY_free(client->key);
	client->key = jwk_generate();
	if (!client->key)
		return error_set(error, -ENOMEM, "cannot make a key pair: %m");
	if (collect_tee(&client->options, &tee, error) < 0)
		return -ENODEV;

	r = client_post(client, "/kbs/v0/auth",
			json_pack("{ss ss s{s[s]}}", "version", WIRE_VERSION, "tee", tee,
				  "extra-params", "supported-hash-algorithms", "sha384"),
			&challenge, error);
	r = r ?: reply_challenge(challenge, &nonce, error);
	r = r ?: answer_make(client, tee, nonce, &answer, error);
	r = r ?: client_post(client, "/kbs/v0/attest", answer, &reply, error);
	client->attested = r == 0;
	return r;
}

/* A sealed file's header chooses the id, so it must not be able to name another path. */
static size_t id_parts(const char *id)
{
	for (size_t parts = 1, len;; parts++, id += len + 1) {
		len = strspn(id, ID_CHARACTERS);
		if (len == 0 || *id == '.' || (id[len] && id[len] != '/'))
			return 0;
		if (!id[len])
			return parts;
	}
}

int kbs_client_resource(struct kbs_client *client, const char *id, unsigned int version,
			struct bytes *ret, struct error *error)
{
	const size_t parts = strlen(id) <= ID_LEN_MAX ? id_parts(id) : 0;
	cleanup_json json_t *reply = NULL;
	char path[ID_LEN_MAX + 64];
	int len, r = -EACCES;

	if (parts != 1 && parts != 3)
		return error_set(error, -EINVAL, "a key's id is NAME or REPOSITORY/TYPE/TAG");
	len = snprintf(path, sizeof(path), "/kbs/v0/resource/%s%s",
		       parts == 1 ? "default/key/" : "", id);
	if (version)
		snprintf(path + len, sizeof(path) - len, "?version=%u", version);

	/* The protocol has one status for a denial and for a lapsed session. */
	if (client->attested)
		r = kbs_client_request(client, path, NULL, NULL, &reply, error);
	if (r == -EACCES)
		r = kbs_client_attest(client, error)
			    ?: kbs_client_request(client, path, NULL, NULL, &reply, error);
	return r ?: jwe_decrypt(client->key, reply, ret, error);
}
