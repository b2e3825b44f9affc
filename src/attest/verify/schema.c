#include "attest/verify/schema.h"

#include <stddef.h>
#include <string.h>

#include "attest/verify/tdx_status.h"
#include "attest/verify/verify.h"
#include "policy/value.h"

#define KEYS_MAX 16
#define TEXT_MAX 64
/* PCRs from 16 on can be reset while the machine runs. */
#define PCR_MAX 15

enum key_kind {
	KEY_VERSION,
	KEY_SECTION, /* sets a bool */
	KEY_HEX_LIST,
	KEY_WORD_LIST,
	KEY_TEXT_LIST,
	KEY_BYTES,
	KEY_NUMBER,
	KEY_FLAG,
	KEY_EITHER, /* a bool: whether it is the second of two words */
	KEY_BINDING,
	KEY_TCB,
};

/* A table of keys ends with one that has no name. */
struct key {
	const char *name;
	enum key_kind kind;
	uint32_t max;  /* a number's, or the length in bytes */
	size_t offset; /* in struct reference */
	const char *const *words;
	const struct key *keys;
};

#define KEY(name, kind, member, ...) \
	{ name, kind, .offset = offsetof(struct reference, member), __VA_ARGS__ }

static const struct key snp_keys[] = {
	KEY("measurements", KEY_HEX_LIST, snp.measurements, .max = 48),
	KEY("host_data", KEY_HEX_LIST, snp.host_data, .max = 32),
	KEY("products", KEY_WORD_LIST, snp.products, .words = WORDS("milan", "genoa", "turin")),
	KEY("chip_ids", KEY_HEX_LIST, snp.chip_ids, .max = 64),
	KEY("signers", KEY_WORD_LIST, snp.signers, .words = WORDS("vcek", "vlek")),
	KEY("id_keys", KEY_HEX_LIST, snp.id_keys, .max = 48),
	KEY("author_keys", KEY_HEX_LIST, snp.author_keys, .max = 48),
	KEY("vmpl", KEY_NUMBER, snp.vmpl, .max = 3),
	KEY("min_guest_svn", KEY_NUMBER, snp.min_guest_svn, .max = INT32_MAX),
	KEY("min_tcb", KEY_TCB, snp.min_tcb, .max = UINT8_MAX),
	KEY("min_launch_tcb", KEY_TCB, snp.min_launch_tcb, .max = UINT8_MAX),
	KEY("allow_smt", KEY_FLAG, snp.allow_smt, .max = 1),
	KEY("allow_migration", KEY_FLAG, snp.allow_migration, .max = 1),
	{},
};

static const struct key tdx_keys[] = {
	KEY("mrtd", KEY_HEX_LIST, tdx.mrtd, .max = 48),
	KEY("rtmr0", KEY_HEX_LIST, tdx.rtmr[0], .max = 48),
	KEY("rtmr1", KEY_HEX_LIST, tdx.rtmr[1], .max = 48),
	KEY("rtmr2", KEY_HEX_LIST, tdx.rtmr[2], .max = 48),
	KEY("rtmr3", KEY_HEX_LIST, tdx.rtmr[3], .max = 48),
	KEY("mrconfigid", KEY_HEX_LIST, tdx.mrconfigid, .max = 48),
	KEY("mrowner", KEY_HEX_LIST, tdx.mrowner, .max = 48),
	KEY("mrownerconfig", KEY_HEX_LIST, tdx.mrownerconfig, .max = 48),
	KEY("mrseam", KEY_HEX_LIST, tdx.mrseam, .max = 48),
	KEY("fmspcs", KEY_HEX_LIST, tdx.fmspcs, .max = 6),
	KEY("statuses", KEY_WORD_LIST, tdx.statuses, .words = WORDS(TDX_ALLOWABLE_STATUSES)),
	KEY("min_evaluation", KEY_NUMBER, tdx.min_evaluation, .max = INT32_MAX),
	KEY("allow_sept_ve", KEY_FLAG, tdx.allow_sept_ve, .max = 1),
	KEY("allow_migration", KEY_FLAG, tdx.allow_migration, .max = 1),
	{},
};

static const struct key nvidia_keys[] = {
	KEY("gpus", KEY_NUMBER, nvidia.gpus, .max = 128),
	KEY("switches", KEY_NUMBER, nvidia.switches, .max = 128),
	KEY("drivers", KEY_TEXT_LIST, nvidia.drivers, .max = TEXT_MAX),
	KEY("vbios", KEY_TEXT_LIST, nvidia.vbios, .max = TEXT_MAX),
	KEY("modes", KEY_WORD_LIST, nvidia.modes,
	    .words = WORDS("single-gpu", "multi-gpu", "protected-pcie")),
	KEY("architectures", KEY_WORD_LIST, nvidia.architectures,
	    .words = WORDS("hopper", "blackwell")),
	KEY("allow_hold", KEY_FLAG, nvidia.allow_hold, .max = 1),
	{},
};

static const struct key guard_keys[] = {
	KEY("digests", KEY_HEX_LIST, guard.digests, .max = 32),
	KEY("binding", KEY_BINDING, guard.binding, .words = guard_binding_names),
	KEY("pcr", KEY_NUMBER, guard.pcr, .max = PCR_MAX),
	KEY("tpm_keys", KEY_HEX_LIST, guard.tpm_keys, .max = 32),
	KEY("history", KEY_EITHER, guard.whole_history, .words = WORDS("last", "all")),
	KEY("start", KEY_BYTES, guard.start, .max = 48),
	{},
};

static const struct key top_keys[] = {
	{ .name = "version", .kind = KEY_VERSION },
	KEY("environment", KEY_EITHER, test, .words = WORDS("production", "test")),
	KEY("test_roots", KEY_HEX_LIST, test_roots, .max = 32),
	KEY("revocation", KEY_EITHER, revocation_required, .words = WORDS("optional", "required")),
	KEY("nonce", KEY_BYTES, nonce, .max = REPORT_DATA_SIZE),
	KEY("snp", KEY_SECTION, snp.present, .keys = snp_keys),
	KEY("tdx", KEY_SECTION, tdx.present, .keys = tdx_keys),
	KEY("nvidia", KEY_SECTION, nvidia.present, .keys = nvidia_keys),
	KEY("guard", KEY_SECTION, guard.present, .keys = guard_keys),
	{},
};

/* Takes "0x" before the digits, and the colons of OpenSSL's fingerprints between them. */
static int hex_read(struct report *report, const struct node *node, const char *what, size_t min,
		    size_t max, struct bytes *ret)
{
	cleanup_bytes struct bytes bytes = {};
	cleanup_free char *digits = NULL;
	const char *text;
	int r = value_text(report, node, what, &text);

	if (r < 0)
		return r;
	digits = strdup(text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0));
	if (!digits)
		return -ENOMEM;
	for (char *colon = digits; (colon = strchr(colon, ':'));)
		*colon = ' ';
	r = bytes_decode(digits, strlen(digits), ENCODING_HEX, &bytes);
	if (r == -EINVAL)
		return report_fail(report, node->mark, "%s must be pairs of hex digits, not %s",
				   what, QUOTE(text));
	if (r < 0)
		return r;
	if (bytes.len < min || bytes.len > max)
		return report_fail(report, node->mark, "%s must have %s%zu hex digits, not %zu",
				   what, min < max ? "2 to " : "", 2 * max, 2 * bytes.len);
	*ret = (struct bytes){ TAKE_PTR(bytes.data), bytes.len };
	return 0;
}

static int entry_read(struct report *report, const struct node *node, const char *what,
		      const struct key *key, json_t *list)
{
	cleanup_bytes struct bytes bytes = {};
	const char *text = NULL;
	int r;

	if (key->kind == KEY_HEX_LIST) {
		r = hex_read(report, node, what, key->max, key->max, &bytes);
	} else if (key->kind == KEY_WORD_LIST) {
		r = value_word(report, node, what, &(struct words){ .known = key->words });
		text = r < 0 ? NULL : key->words[r];
	} else {
		r = value_text(report, node, what, &text);
		if (r == 0 && (!*text || strlen(text) > key->max))
			return report_fail(report, node->mark, "%s must have 1 to %u characters",
					   what, key->max);
	}
	if (r < 0)
		return r;
	r = json_array_append_new(list, text ? json_string(text)
					     : bytes_encode(bytes.data, bytes.len, ENCODING_HEX));
	return r < 0 ? -ENOMEM : 0;
}

static int list_read(struct report *report, const struct node *node, const char *what,
		     const struct key *key, json_t **list)
{
	struct value_list entries;
	int r = value_list(report, node, what, &entries);

	if (r == 0 && !(*list = json_array()))
		return -ENOMEM;
	for (size_t i = 0; r == 0 && i < entries.count; i++)
		r = entry_read(report, value_list_at(&entries, i), what, key, *list);
	return r;
}

static int number_read(struct report *report, const struct node *node, const char *what,
		       uint32_t max, int *ret)
{
	const char *text;
	uint32_t number;
	int r = value_text(report, node, what, &text);

	if (r < 0)
		return r;
	if (value_parse_number(text, max, &number) < 0)
		return report_fail(report, node->mark, "%s must be a number from 0 to %u, not %s",
				   what, max, QUOTE(text));
	*ret = (int)number;
	return 0;
}

/* With a noun, value_fields() gives none of the hints that are meant for the guard's policy. */
static int fields_read(struct report *report, const struct node *node, const char *what,
		       const char *const *names, const struct node **values)
{
	const struct words words = { .known = names, .noun = "key", .extensions = true };

	return value_fields(report, node, what, &words, values);
}

static int tcb_read(struct report *report, const struct node *node, const char *what, uint32_t max,
		    int *tcb)
{
	const struct node *values[SNP_COMPONENT_COUNT] = {};
	int r = fields_read(report, node, what, snp_component_names, values);

	for (size_t i = 0; r == 0 && i < SNP_COMPONENT_COUNT; i++)
		if (values[i])
			r = number_read(report, values[i], snp_component_names[i], max, &tcb[i]);
	return r;
}

static int section_read(struct report *report, const struct node *node, const char *name,
			const struct key *keys, struct reference *reference);

static int key_read(struct report *report, const struct node *node, const char *what,
		    const struct key *key, struct reference *reference)
{
	void *member = (char *)reference + key->offset;
	const char *text;
	int r;

	switch (key->kind) {
	case KEY_VERSION:
		r = value_text(report, node, what, &text);
		if (r == 0 && strcmp(text, "1") != 0)
			return report_fail(
				report, node->mark,
				"version %s is not supported by this release, which reads version 1",
				QUOTE(text));
		return r;
	case KEY_SECTION:
		*(bool *)member = true;
		return section_read(report, node, what, key->keys, reference);
	case KEY_BYTES:
		return hex_read(report, node, what, 1, key->max, member);
	case KEY_NUMBER:
		return number_read(report, node, what, key->max, member);
	case KEY_FLAG:
		return value_flag(report, node, what, member);
	case KEY_TCB:
		return tcb_read(report, node, what, key->max, member);
	case KEY_EITHER:
	case KEY_BINDING:
		r = value_word(report, node, what, &(struct words){ .known = key->words });
		if (r < 0)
			return r;
		if (key->kind == KEY_EITHER)
			*(bool *)member = r;
		else
			*(enum guard_binding *)member = r;
		return 0;
	default:
		return list_read(report, node, what, key, (json_t **)member);
	}
}

/* The top level has no name. */
static int section_read(struct report *report, const struct node *node, const char *name,
			const struct key *keys, struct reference *reference)
{
	const struct node *values[KEYS_MAX] = {};
	const char *names[KEYS_MAX + 1] = {};
	char what[TEXT_MAX];
	int r;

	_Static_assert(ARRAY_SIZE(tdx_keys) <= KEYS_MAX && ARRAY_SIZE(snp_keys) <= KEYS_MAX, "");
	for (size_t i = 0; keys[i].name; i++)
		names[i] = keys[i].name;
	r = fields_read(report, node, name ?: "the reference policy", names, values);
	for (size_t i = 0; r == 0 && keys[i].name; i++) {
		snprintf(what, sizeof(what), "%s%s%s", name ?: "", name ? "." : "", keys[i].name);
		if (values[i])
			r = key_read(report, values[i], what, &keys[i], reference);
	}
	return r;
}

/* A key's own node, or its value's. NULL if the mapping lacks it. */
static const struct node *pair_find(const struct node *map, const char *name, bool value)
{
	for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i += 2)
		if (strcmp(map->items[i]->text, name) == 0)
			return map->items[i + value];
	return NULL;
}

static int binding_check(struct report *report, const struct node *node, struct mark mark,
			 const struct reference *reference)
{
	const struct reference_guard *guard = &reference->guard;
	const size_t start_size = guard->binding == GUARD_PCR ? 32 : 48;
	const struct node *key;

	if (guard->binding == GUARD_RTMR3 && !reference->tdx.present)
		return report_fail(
			report, mark,
			"the binding rtmr3 needs a tdx section; SEV-SNP has no such register, so use pcr or launch");
	if (guard->binding == GUARD_PCR && !guard->tpm_keys)
		return report_fail(
			report, mark,
			"the binding pcr needs guard.tpm_keys, or any TPM could vouch for the guard");
	if (guard->binding != GUARD_PCR &&
	    (key = pair_find(node, "pcr", false) ?: pair_find(node, "tpm_keys", false)))
		return report_fail(report, key->mark, "guard.%s is only for the binding pcr",
				   key->text);
	if (guard->binding == GUARD_LAUNCH &&
	    (key = pair_find(node, "history", false) ?: pair_find(node, "start", false)))
		return report_fail(report, key->mark,
				   "guard.%s is not for the binding launch, which has no log",
				   key->text);
	if ((key = pair_find(node, "start", true)) && guard->start.len != start_size)
		return report_fail(report, key->mark,
				   "guard.start must have %zu hex digits for this binding, not %zu",
				   2 * start_size, 2 * guard->start.len);
	return 0;
}

static int guard_check(struct report *report, const struct node *root,
		       const struct reference *reference)
{
	const struct node *key = pair_find(root, "guard", false);
	const struct node *node = pair_find(root, "guard", true);
	bool snp = reference->snp.present, tdx = reference->tdx.present;

	if (!key || !node)
		return 0;
	if ((!snp && !tdx) || (snp && !reference_pins(reference, "snp")) ||
	    (tdx && !reference_pins(reference, "tdx")))
		return report_fail(
			report, key->mark,
			"guard needs a pinned boot image (snp.measurements; tdx.mrtd, rtmr0, rtmr1 and rtmr2), since only measured software can vouch for the guard");
	if (!reference->guard.digests)
		return report_fail(report, key->mark,
				   "guard needs digests; \"gpuguard digest POLICY\" prints one");
	if (!pair_find(node, "binding", false))
		return report_fail(report, key->mark,
				   "guard needs a binding: rtmr3, pcr or launch");
	return binding_check(report, node, key->mark, reference);
}

int reference_schema_read(struct report *report, const struct node *root,
			  struct reference *reference)
{
	const struct node *roots = pair_find(root, "test_roots", false);
	int r = section_read(report, root, NULL, top_keys, reference);

	if (r < 0)
		return r;
	if (!pair_find(root, "version", false))
		return report_fail(report, root->mark, "the reference policy needs \"version: 1\"");
	if (roots && !reference->test)
		return report_fail(
			report, roots->mark,
			"test_roots needs \"environment: test\"; a production policy trusts only the vendors' roots");
	return guard_check(report, root, reference);
}

static void keys_clear(const struct key *keys, struct reference *reference)
{
	for (const struct key *key = keys; key->name; key++) {
		void *member = (char *)reference + key->offset;

		if (key->kind == KEY_SECTION)
			keys_clear(key->keys, reference);
		else if (key->kind == KEY_BYTES)
			bytes_free(member);
		else if (key->kind >= KEY_HEX_LIST && key->kind <= KEY_TEXT_LIST)
			json_decref(*(json_t **)member);
	}
}

void reference_schema_clear(struct reference *reference)
{
	keys_clear(top_keys, reference);
}
