#include <stdarg.h>
#include <string.h>

#include "attest/verify/verify.h"
#include "base/notes.h"

const struct reference *verify_reference(const struct verify_context *context)
{
	return context->reference ?: &reference_defaults;
}

static void members_make(struct appraisal *appraisal)
{
	appraisal->reasons = appraisal->reasons ?: json_array();
	appraisal->notes = appraisal->notes ?: json_array();
	appraisal->claims = appraisal->claims ?: json_object();
}

void appraisal_start(struct appraisal *appraisal, const struct verify_context *context)
{
	members_make(appraisal);
	appraisal->test = verify_reference(context)->test;
}

void appraisal_done(struct appraisal *appraisal)
{
	json_decref(appraisal->reasons);
	json_decref(appraisal->notes);
	json_decref(appraisal->claims);
	*appraisal = (struct appraisal){};
}

/* The flag is set apart from the list, so that a failed allocation cannot lose a rejection. */
__attribute__((format(printf, 4, 0))) static void line_add(struct appraisal *appraisal, bool *flag,
							   const char *check, const char *format,
							   va_list args)
{
	struct error cause;

	members_make(appraisal);
	vsnprintf(cause.text, sizeof(cause.text), format, args);
	notes_add(flag ? appraisal->reasons : appraisal->notes, "%s: %s", check, cause.text);
	if (flag)
		*flag = true;
}

bool appraisal_reject(struct appraisal *appraisal, const char *check, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line_add(appraisal, &appraisal->rejected, check, format, args);
	va_end(args);
	return false;
}

bool appraisal_unappraised(struct appraisal *appraisal, const char *check, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line_add(appraisal, &appraisal->unappraised, check, format, args);
	va_end(args);
	return false;
}

bool appraisal_note(struct appraisal *appraisal, const char *check, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line_add(appraisal, NULL, check, format, args);
	va_end(args);
	return false;
}

bool appraisal_unchecked(struct appraisal *appraisal, const struct verify_context *context,
			 const char *check, const char *format, ...)
{
	bool required = verify_reference(context)->revocation_required;
	va_list args;

	va_start(args, format);
	line_add(appraisal, required ? &appraisal->rejected : NULL, check, format, args);
	va_end(args);
	return false;
}

void appraisal_claim(struct appraisal *appraisal, const char *name, json_t *value)
{
	members_make(appraisal);
	json_object_set_new(appraisal->claims, name, value);
}

void appraisal_claim_hex(struct appraisal *appraisal, const char *name, const void *data,
			 size_t len)
{
	appraisal_claim(appraisal, name, bytes_encode(data, len, ENCODING_HEX));
}

bool appraisal_expect(struct appraisal *appraisal, const char *check, const char *key,
		      const json_t *list, const char *value)
{
	return reference_allows(list, value) ||
	       appraisal_reject(appraisal, check, "%s is not in the policy's %s%s", value, key,
				json_array_size(list) ? "" : ", which is empty");
}

static void lines_merge(json_t *to, const json_t *from, const char *label)
{
	for (size_t i = 0; i < json_array_size(from); i++) {
		json_t *line = json_array_get(from, i);
		const char *text = json_string_value(line);
		int check_len = (int)strcspn(text, ":");

		if (label)
			notes_add(to, "%.*s: %s%s", check_len, text, label, text + check_len);
		else
			json_array_append(to, line);
	}
}

void appraisal_merge(struct appraisal *appraisal, const struct appraisal *part, const char *label)
{
	members_make(appraisal);
	lines_merge(appraisal->reasons, part->reasons, label);
	lines_merge(appraisal->notes, part->notes, label);
	appraisal->rejected |= part->rejected;
	appraisal->unappraised |= part->unappraised;
}

bool appraisal_accepted(const struct appraisal *appraisal)
{
	return appraisal->authentic && !appraisal->rejected && !appraisal->unappraised &&
	       json_array_size(appraisal->reasons) == 0;
}

const char *appraisal_verdict(const struct appraisal *appraisal)
{
	if (appraisal_accepted(appraisal))
		return "accepted";
	return appraisal->authentic && appraisal->unappraised && !appraisal->rejected
		       ? "not appraised"
		       : "rejected";
}

json_t *appraisal_json(const struct appraisal *appraisal)
{
	return json_pack("{sb ss ss sO? sO? sO?}", "authentic", appraisal->authentic, "verdict",
			 appraisal_verdict(appraisal), "environment",
			 appraisal->test ? "test" : "production", "reasons", appraisal->reasons,
			 "notes", appraisal->notes, "claims", appraisal->claims);
}
