#include "attest/verify/source.h"

#include <string.h>

void source_done(struct source *source)
{
	bytes_free(&source->bytes);
}

int source_from_evidence_after(const struct evidence *evidence, const char *const *stems,
			       size_t skip, struct source *ret, struct error *error)
{
	for (; *stems; stems++) {
		const struct evidence_file *file = evidence_find(evidence, *stems, &skip);

		if (!file)
			continue;
		snprintf(ret->name, sizeof(ret->name), "%s", file->name);
		return x509_unwrap(file->bytes, &ret->bytes) < 0
			       ? error_set(error, -ENOMEM, "%s: %m", ret->name)
			       : 1;
	}
	return 0;
}

int source_from_evidence(const struct evidence *evidence, const char *const *stems,
			 struct source *ret, struct error *error)
{
	return source_from_evidence_after(evidence, stems, 0, ret, error);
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
