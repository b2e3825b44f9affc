#include "attest/verify/eventlog.h"

#include <openssl/evp.h>

#include "attest/verify/cursor.h"

#define EVENT_NO_ACTION 3
#define FIRST_HEADER_SIZE 28 /* the first record has the old form, with a SHA-1 digest */
#define DIGESTS_MAX 8
#define ALGORITHM_SHA384 0x0c

bool eventlog_extend(const EVP_MD *hash, uint8_t *value, const uint8_t *digest)
{
	const size_t size = EVP_MD_get_size(hash);
	uint8_t both[2 * EVP_MAX_MD_SIZE];

	memcpy(mempcpy(both, value, size), digest, size);
	return EVP_Digest(both, 2 * size, value, NULL, hash, NULL);
}

/* By TPM_ALG_ID; 0 for an unknown one. */
static size_t digest_size(uint64_t algorithm)
{
	static const uint8_t sizes[] = {
		[0x04] = 20, [0x0b] = 32, [ALGORITHM_SHA384] = 48, [0x0d] = 64, [0x12] = 32
	};

	return algorithm < ARRAY_SIZE(sizes) ? sizes[algorithm] : 0;
}

/* Firmware fills the rest of the table with 0xff, or with zeroes. */
static bool is_end(struct bytes rest)
{
	const size_t len = rest.len < 8 ? rest.len : 8;

	return is_all_zero(rest.data, len) ||
	       memcmp(rest.data, "\xff\xff\xff\xff", len < 4 ? len : 4) == 0;
}

/* Returns what is wrong with the record, or NULL. */
static const char *record_replay(struct cursor *cursor, struct eventlog *log)
{
	const uint64_t index = cursor_le(cursor, 4), type = cursor_le(cursor, 4);
	const uint64_t count = cursor_le(cursor, 4);
	const uint8_t *digest = NULL;

	if (count > DIGESTS_MAX)
		return "has too many digests";
	for (uint64_t i = 0; i < count; i++) {
		const uint64_t algorithm = cursor_le(cursor, 2);
		const struct bytes value = cursor_take(cursor, digest_size(algorithm));

		if (!value.len && !cursor->failed)
			return "has a digest of an unknown kind";
		if (algorithm == ALGORITHM_SHA384)
			digest = value.data;
	}
	cursor_take(cursor, cursor_le(cursor, 4));
	if (cursor->failed)
		return "is cut short";
	/* Index 0 is MRTD, which no event can extend. */
	if (type == EVENT_NO_ACTION || index == 0)
		return NULL;
	if (index > RTMR_COUNT)
		return "names a register that a TD does not have";
	if (!digest)
		return "has no SHA-384 digest";
	log->extends++;
	return eventlog_extend(EVP_sha384(), log->rtmr[index - 1], digest) ? NULL
									   : "cannot be hashed";
}

int eventlog_replay(struct bytes log, struct eventlog *ret, struct error *error)
{
	struct cursor cursor = { .rest = log };

	*ret = (struct eventlog){};
	cursor_take(&cursor, FIRST_HEADER_SIZE);
	cursor_take(&cursor, cursor_le(&cursor, 4));
	if (cursor.failed)
		return error_set(error, -EINVAL, "the first record is cut short");
	while (!is_end(cursor.rest)) {
		const size_t offset = log.len - cursor.rest.len;
		const char *fault = record_replay(&cursor, ret);

		if (fault)
			return error_set(error, -EINVAL, "the record at byte %zu %s", offset,
					 fault);
	}
	return 0;
}
