#include "attest/nvidia/spdm.h"

#include <string.h>

#define SPDM_1_1 0x11
#define SIGNATURE_SIZE 96
#define SPECIFICATION_DMTF 1

/* Once it has run out, it gives NULL data and zeroes. */
struct cursor {
	struct bytes rest;
	bool overrun;
};

static struct bytes take(struct cursor *cursor, size_t len)
{
	const struct bytes part = { cursor->rest.data, len };

	if (cursor->overrun || len > cursor->rest.len) {
		cursor->overrun = true;
		return (struct bytes){};
	}
	cursor->rest = (struct bytes){ part.data + len, cursor->rest.len - len };
	return part;
}

static size_t take_number(struct cursor *cursor, size_t size)
{
	const struct bytes part = take(cursor, size);

	return bytes_le(part.data, part.len);
}

static struct bytes take_sized(struct cursor *cursor, size_t size_of_length)
{
	return take(cursor, take_number(cursor, size_of_length));
}

static int blocks_parse(struct bytes record, struct spdm_report *report, struct error *error)
{
	struct cursor cursor = { .rest = record };

	for (size_t i = 0; i < report->block_count; i++) {
		const size_t index = take_number(&cursor, 1);
		const size_t specification = take_number(&cursor, 1);
		struct cursor block = { .rest = take_sized(&cursor, 2) };
		struct bytes value;

		take(&block, 1); /* the value's type */
		value = take_sized(&block, 2);
		if (block.overrun || block.rest.len || specification != SPECIFICATION_DMTF)
			return error_set(error, -EINVAL,
					 "measurement block %zu of %zu is malformed", i + 1,
					 report->block_count);
		if (index < 1 || index > SPDM_BLOCKS_MAX || report->measurements[index - 1].data)
			return error_set(error, -EINVAL,
					 "the measurement index %zu is reserved or repeated",
					 index);
		report->measurements[index - 1] = value;
	}
	if (cursor.rest.len)
		return error_set(error, -EINVAL, "%zu bytes follow the %zu measurement blocks",
				 cursor.rest.len, report->block_count);
	return 0;
}

static int fields_parse(struct bytes opaque, struct spdm_report *report, struct error *error)
{
	for (struct cursor cursor = { .rest = opaque }; cursor.rest.len;) {
		const size_t type = take_number(&cursor, 2);
		const struct bytes value = take_sized(&cursor, 2);

		if (cursor.overrun)
			return error_set(error, -EINVAL, "opaque field %zu is cut short", type);
		if (type >= FIELD_COUNT)
			continue;
		if (report->fields[type].data)
			return error_set(error, -EINVAL, "opaque field %zu is repeated", type);
		report->fields[type] = value;
	}
	return 0;
}

int spdm_parse(struct bytes input, struct spdm_report *ret, struct error *error)
{
	static const uint8_t get_all_signed[] = { SPDM_1_1, 0xe0, 0x01, 0xff };
	static const uint8_t measurements[] = { SPDM_1_1, 0x60 };
	struct cursor cursor = { .rest = input };
	struct bytes request, response, record, opaque;

	*ret = (struct spdm_report){};
	request = take(&cursor, sizeof(get_all_signed));
	ret->nonce = take(&cursor, SPDM_NONCE_SIZE);
	take(&cursor, 1); /* the certificate's slot */
	response = take(&cursor, 4);
	ret->block_count = take_number(&cursor, 1);
	record = take_sized(&cursor, 3);
	take(&cursor, SPDM_NONCE_SIZE); /* the device's own */
	opaque = take_sized(&cursor, 2);
	ret->signed_part = (struct bytes){ input.data, input.len - cursor.rest.len };
	ret->signature = take(&cursor, SIGNATURE_SIZE);

	if (request.data && memcmp(request.data, get_all_signed, request.len) != 0)
		return error_set(
			error, -EINVAL,
			"it starts with %02x%02x%02x%02x, not with an SPDM 1.1 request for "
			"all measurements, signed (11e001ff)",
			request.data[0], request.data[1], request.data[2], request.data[3]);
	if (response.data && memcmp(response.data, measurements, sizeof(measurements)) != 0)
		return error_set(error, -EINVAL, "no SPDM 1.1 response follows the request");
	if (cursor.overrun)
		return error_set(error, -EINVAL, "it is cut short at %zu bytes", input.len);
	/* Some collectors leave padding. */
	for (size_t i = 0; i < cursor.rest.len; i++)
		if (cursor.rest.data[i])
			return error_set(error, -EINVAL,
					 "%zu bytes that are not all zero follow the signature",
					 cursor.rest.len);
	return blocks_parse(record, ret, error) ?: fields_parse(opaque, ret, error);
}
