#include "attest/kbs/wire.h"

#include <openssl/sha.h>
#include <string.h>

#include "attest/kbs/snp_json.h"

/* The protocol has no place for the guard's files, and Trustee ignores a member it does not know.
 */
#define PRIVATE_MEMBER "gpuguard"
#define PRIVATE_VERSION 1
#define SWITCH_ARCH "LS10"

static const char *const guard_files[] = { "guard.log", "tpm_quote.bin", "tpm_signature.bin",
					   "tpm_key.pem" };

/* NULL if it is not a key. */
static json_t *key_reduce(const json_t *key)
{
	static const char *const ec[] = { "kty", "alg", "crv", "x", "y", NULL };
	static const char *const rsa[] = { "kty", "alg", "n", "e", NULL };
	const char *type = json_text_at(key, "kty");
	cleanup_json json_t *reduced = json_object();

	if (strcmp(type, "EC") != 0 && strcmp(type, "RSA") != 0)
		return NULL;
	for (const char *const *name = *type == 'E' ? ec : rsa; *name; name++) {
		json_t *value = json_object_get(key, *name);

		if (!json_is_string(value) || json_object_set(reduced, *name, value) < 0)
			return NULL;
	}
	return TAKE_PTR(reduced);
}

/* jansson's sorted form is that of RFC 8785 for these objects, except for the case of \u001F. */
static void escapes_lower(char *text)
{
	for (char *at = text; (at = strchr(at, '\\')); at += 2)
		if (at[1] == 'u')
			at[5] |= 0x20;
}

static int binding_digest(const char *nonce, const json_t *key, const char *additional,
			  uint8_t ret[SHA384_DIGEST_LENGTH])
{
	cleanup_json json_t *bound = json_pack("{ss* ss so}", "additional-evidence", additional,
					       "nonce", nonce, "tee-pubkey", key_reduce(key));
	cleanup_free char *text = json_dumps(bound, JSON_COMPACT | JSON_SORT_KEYS);

	if (!text)
		return bound ? -ENOMEM : -EINVAL;
	escapes_lower(text);
	return SHA384((const uint8_t *)text, strlen(text), ret) ? 0 : -ENOMEM;
}

int wire_gpu_nonce(const char *nonce, const json_t *key, uint8_t ret[WIRE_GPU_NONCE_SIZE])
{
	uint8_t digest[SHA384_DIGEST_LENGTH];
	int r = binding_digest(nonce, key, NULL, digest);

	if (r == 0)
		memcpy(ret, digest, WIRE_GPU_NONCE_SIZE);
	return r;
}

int wire_report_data(const char *nonce, const json_t *key, const char *additional,
		     uint8_t ret[WIRE_REPORT_DATA_SIZE])
{
	memset(ret, 0, WIRE_REPORT_DATA_SIZE);
	return binding_digest(nonce, key, additional ?: "", ret);
}

/* Base64, or null if there is no such file. */
static json_t *file_encode(const struct evidence *evidence, const char *name)
{
	const struct bytes bytes = evidence_get(evidence, name);

	return bytes.data ? bytes_encode(bytes.data, bytes.len, ENCODING_BASE64) : json_null();
}

static int file_decode(const json_t *object, const char *member, enum encoding encoding,
		       struct evidence *evidence, const char *name, struct error *error)
{
	const json_t *value = json_object_get(object, member);
	cleanup_bytes struct bytes bytes = {};
	int r;

	if (!json_is_string(value))
		return error_set(error, -EBADMSG, "\"%s\" is missing or not a string", member);
	r = bytes_decode(json_string_value(value), json_string_length(value), encoding, &bytes)
		    ?: evidence_add(evidence, name, bytes.data, bytes.len);
	if (r == -EINVAL)
		return error_set(error, -EBADMSG, "\"%s\" is not %s", member,
				 encoding == ENCODING_HEX ? "hex" : "base64");
	if (r == -E2BIG)
		return error_set(error, -EBADMSG, "\"%s\" is larger than the limit of %d bytes",
				 member, EVIDENCE_FILE_SIZE_MAX);
	return r < 0 ? error_set(error, r, "cannot decode the evidence: %m") : 0;
}

static int optional_decode(const json_t *object, const char *member, struct evidence *evidence,
			   const char *name, struct error *error)
{
	const json_t *value = json_object_get(object, member);

	return !value || json_is_null(value)
		       ? 0
		       : file_decode(object, member, ENCODING_BASE64, evidence, name, error);
}

static int private_encode(const struct evidence *cpu, bool with_report, json_t *primary)
{
	cleanup_json json_t *files = json_pack("{si}", "version", PRIVATE_VERSION);
	int r = files ? 0 : -1;

	for (size_t i = 0; i < ARRAY_SIZE(guard_files); i++)
		if (evidence_get(cpu, guard_files[i]).data)
			r |= json_object_set_new(files, guard_files[i],
						 file_encode(cpu, guard_files[i]));
	if (with_report)
		r |= json_object_set_new(files, "report.bin", file_encode(cpu, "report.bin"));
	return r == 0 && json_object_size(files) > 1
		       ? json_object_set(primary, PRIVATE_MEMBER, files)
		       : r;
}

static int private_decode(const json_t *files, bool with_report, struct evidence *cpu,
			  struct error *error)
{
	int r = 0;

	if (files && json_integer_value(json_object_get(files, "version")) != PRIVATE_VERSION)
		return error_set(error, -EBADMSG, "\"" PRIVATE_MEMBER "\" is not of version %d",
				 PRIVATE_VERSION);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(guard_files); i++)
		r = optional_decode(files, guard_files[i], cpu, guard_files[i], error);
	return r == 0 && with_report
		       ? optional_decode(files, "report.bin", cpu, "report.bin", error)
		       : r;
}

static int tee_refuse(struct error *error)
{
	return error_set(error, -EBADMSG, "only snp and tdx evidence is supported");
}

int wire_cpu_encode(const char *tee, const struct evidence *cpu, json_t **ret, struct error *error)
{
	cleanup_json json_t *primary = NULL;
	bool whole = true;
	int r = 0;

	if (strcmp(tee, "snp") == 0)
		r = snp_json_encode(cpu, &primary, &whole, error);
	else if (strcmp(tee, "tdx") == 0)
		primary = json_pack("{so so}", "quote", file_encode(cpu, "quote.bin"),
				    "cc_eventlog", file_encode(cpu, "ccel.bin"));
	else
		r = tee_refuse(error);
	if (r < 0)
		return r;
	/* If newer firmware uses a reserved byte, the signature holds only for the raw report. */
	if (!primary || private_encode(cpu, !whole, primary) < 0)
		return error_set(error, -ENOMEM, "cannot encode the evidence: %m");
	*ret = TAKE_PTR(primary);
	return 0;
}

int wire_cpu_decode(const char *tee, const json_t *primary, struct evidence *cpu,
		    struct error *error)
{
	const bool snp = strcmp(tee, "snp") == 0;
	int r;

	if (snp)
		r = snp_json_decode(primary, cpu, error);
	else if (strcmp(tee, "tdx") == 0)
		r = file_decode(primary, "quote", ENCODING_BASE64, cpu, "quote.bin", error)
			    ?: optional_decode(primary, "cc_eventlog", cpu, "ccel.bin", error);
	else
		r = tee_refuse(error);
	return r ?: private_decode(json_object_get(primary, PRIVATE_MEMBER), snp, cpu, error);
}

struct device_file {
	char name[48];
};

static struct device_file device_file(bool is_switch, size_t index, const char *name)
{
	struct device_file file;

	snprintf(file.name, sizeof(file.name), "%s%zu/%s", is_switch ? "switch" : "gpu", index,
		 name);
	return file;
}

static json_t *label_encode(const struct evidence *gpus, const char *name, const char *otherwise)
{
	const char *text = (const char *)evidence_get(gpus, name).data ?: otherwise;

	return json_stringn(text, strcspn(text, "\n"));
}

static int devices_encode(const struct evidence *gpus, bool is_switch, json_t *list)
{
	int r = 0;

	for (size_t i = 0; evidence_get(gpus, device_file(is_switch, i, "report.bin").name).data;
	     i++)
		r |= json_array_append_new(
			list,
			json_pack(
				"{so so so so}", "arch",
				label_encode(gpus, device_file(is_switch, i, "arch.txt").name,
					     is_switch ? SWITCH_ARCH : "HOPPER"),
				"uuid",
				label_encode(gpus, device_file(is_switch, i, "uuid.txt").name, ""),
				"evidence",
				file_encode(gpus, device_file(is_switch, i, "report.bin").name),
				"certificate",
				file_encode(gpus, device_file(is_switch, i, "certs.pem").name)));
	return r;
}

int wire_gpus_encode(const struct evidence *gpus, char **ret, struct error *error)
{
	cleanup_json json_t *list = json_array();
	cleanup_json json_t *all = json_pack("{s{sO}}", "nvidia", "device_evidence_list", list);

	if (devices_encode(gpus, false, list) < 0 || devices_encode(gpus, true, list) < 0 ||
	    !(*ret = json_array_size(list) ? json_dumps(all, JSON_COMPACT) : strdup("")))
		return error_set(error, -ENOMEM, "cannot encode the GPUs' evidence: %m");
	return 0;
}

/* "arch" only names the folder: the verifier takes a device's kind from its certificates. */
static int device_decode(const json_t *device, size_t counts[2], struct evidence *gpus,
			 struct error *error)
{
	const bool is_switch = strcmp(json_text_at(device, "arch"), SWITCH_ARCH) == 0;
	const size_t index = counts[is_switch]++;
	/* A report starts with 11 e0, which is "Ee" in base64. */
	const bool is_hex = strncasecmp(json_text_at(device, "evidence"), "11e0", 4) == 0;

	return file_decode(device, "evidence", is_hex ? ENCODING_HEX : ENCODING_BASE64, gpus,
			   device_file(is_switch, index, "report.bin").name, error)
		       ?: file_decode(device, "certificate", ENCODING_BASE64, gpus,
				      device_file(is_switch, index, "certs.pem").name, error);
}

int wire_gpus_decode(const char *additional, struct evidence *gpus, struct error *error)
{
	cleanup_json json_t *all = json_loads(additional, JSON_REJECT_DUPLICATES, NULL);
	const json_t *list =
		json_object_get(json_object_get(all, "nvidia"), "device_evidence_list");
	size_t counts[2] = {};
	int r = 0;

	if (!*additional || (json_is_object(all) && json_object_size(all) == 0))
		return 0;
	if (!json_is_array(list) || json_object_size(all) != 1)
		return error_set(error, -EBADMSG,
				 "additional_evidence is neither empty nor NVIDIA's device list");
	if (json_array_size(list) > WIRE_DEVICES_MAX)
		return error_set(error, -EBADMSG,
				 "additional_evidence has more than the limit of %d devices",
				 WIRE_DEVICES_MAX);
	for (size_t i = 0; r == 0 && i < json_array_size(list); i++)
		r = device_decode(json_array_get(list, i), counts, gpus, error);
	return r;
}

int wire_attestation_decode(const char *tee, const char *nonce, const json_t *body,
			    struct wire_attestation *ret, struct error *error)
{
	const json_t *runtime = json_object_get(body, "runtime-data");
	const json_t *evidence = json_object_get(body, "tee-evidence");
	const char *additional =
		json_string_value(json_object_get(evidence, "additional_evidence"));
	cleanup_wire_attestation struct wire_attestation own = {};
	int r;

	if (!json_is_string(json_object_get(runtime, "nonce")))
		return error_set(error, -EBADMSG, "runtime-data.nonce is missing or not a string");
	if (strcmp(json_text_at(runtime, "nonce"), nonce) != 0)
		return error_set(error, -ESTALE, "the nonce is not this session's challenge");
	own.key = key_reduce(json_object_get(runtime, "tee-pubkey"));
	if (!own.key)
		return error_set(error, -EBADMSG,
				 "runtime-data.tee-pubkey is not an EC or RSA key");
	if (!additional)
		return error_set(error, -EBADMSG,
				 "tee-evidence.additional_evidence is missing or not a string");
	r = wire_gpu_nonce(nonce, own.key, own.gpu_nonce)
		    ?: wire_report_data(nonce, own.key, additional, own.report_data);
	if (r < 0)
		return error_set(error, r, "cannot hash the challenge: %m");
	r = wire_cpu_decode(tee, json_object_get(evidence, "primary_evidence"), &own.cpu, error)
		    ?: wire_gpus_decode(additional, &own.gpus, error);
	if (r < 0)
		return r;
	*ret = own;
	memset(&own, 0, sizeof(own));
	return 0;
}

void wire_attestation_done(struct wire_attestation *attestation)
{
	json_decref(TAKE_PTR(attestation->key));
	evidence_done(&attestation->cpu);
	evidence_done(&attestation->gpus);
}
