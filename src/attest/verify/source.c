#include "attest/verify/source.h"

#include <string.h>

static const char *const endings[] = { ".bin", ".der", ".pem", ".json",   ".crt", ".cer", ".crl",
				       ".dat", ".hex", ".b64", ".base64", ".txt", "" };

void source_done(struct source *source)
{
	bytes_free(&source->bytes);
}

int source_from_evidence(const struct evidence *evidence, const char *const *stems,
			 struct source *ret, struct error *error)
{
	for (; *stems; stems++)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
			struct bytes bytes;

			snprintf(ret->name, sizeof(ret->name), "%s%s", *stems, endings[i]);
			bytes = evidence_get(evidence, ret->name);
			if (!bytes.data)
				continue;
			if (x509_unwrap(bytes, &ret->bytes) < 0)
				return error_set(error, -ENOMEM, "%s: %m", ret->name);
			return 1;
		}
	return 0;
}

int source_from_store(const struct verify_context *context, struct collateral_name name,
		      struct source *ret, struct error *error)
{
	int r = collateral_get(context->store, name, &ret->bytes, error);

	snprintf(ret->name, sizeof(ret->name), "the store's %s", name.path);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	return 1;
}

int source_from_either(const struct evidence *evidence, const char *const *stems,
		       const struct verify_context *context, struct collateral_name name,
		       struct source *ret, struct error *error)
{
	return source_from_evidence(evidence, stems, ret, error)
		       ?: source_from_store(context, name, ret, error);
}

int source_certificates(const struct source *source, x509_list **list, struct error *error)
{
	struct error cause;
	int r = x509_list_read(source->bytes, list, &cause);

	return r < 0 ? error_set(error, r, "%s: %s", source->name, cause.text) : 0;
}
