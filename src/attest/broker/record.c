#include "attest/broker/record.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "attest/broker/folder.h"
#include "attest/verify/reference.h"

/* JSON can make a policy six times as long. */
#define RECORD_SIZE_MAX (7UL * REFERENCE_SIZE_MAX)
#define SUFFIX ".json"

static void characters_replace(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

static size_t part_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || (len && text[len] && strchr("._-", text[len])))
		len++;
	return len <= KEY_ID_PART_MAX ? len : 0;
}

int key_id_parse(const char *text, char ret[static KEY_ID_SIZE], struct error *error)
{
	const char *at = text;

	for (size_t parts = 1, len; parts <= 3 && (len = part_length(at)); parts++, at++) {
		at += len;
		if (!*at && parts != 2) {
			snprintf(ret, KEY_ID_SIZE, "%s%s", parts == 1 ? "default/key/" : "", text);
			return 0;
		}
		if (*at != '/')
			break;
	}
	return error_set(
		error, -EINVAL,
		"a key's id is NAME or REPOSITORY/TYPE/TAG, each a letter or digit and then "
		"up to %d letters, digits, '.', '_' or '-'",
		KEY_ID_PART_MAX - 1);
}

uint32_t record_version_parse(const char *text)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	return isdigit((unsigned char)*text) && !*end && number <= KEY_VERSIONS_MAX ? number : 0;
}

static bool wrapped_decode(const json_t *entry, uint8_t ret[static HSM_WRAPPED_SIZE])
{
	const char *text = json_text_at(entry, "wrapped");
	cleanup_bytes struct bytes bytes = {};

	if (bytes_decode(text, strlen(text), ENCODING_BASE64, &bytes) < 0 ||
	    bytes.len != HSM_WRAPPED_SIZE)
		return false;
	memcpy(ret, bytes.data, bytes.len);
	return true;
}

static bool is_sound(const char *id, const json_t *record)
{
	const json_t *versions = json_object_get(record, "versions"), *entry;
	const json_t *policy = json_object_get(record, "policy");
	uint8_t wrapped[HSM_WRAPPED_SIZE];
	size_t i;

	json_array_foreach(versions, i, entry)
		if (!*json_text_at(entry, "created") ||
		    !(json_object_get(entry, "revoked") || wrapped_decode(entry, wrapped)))
			return false;
	return i > 0 && i <= KEY_VERSIONS_MAX && strcmp(json_text_at(record, "id"), id) == 0 &&
	       (json_is_string(policy) || json_is_null(policy));
}

int record_parse(const char *id, struct bytes text, json_t **ret, struct error *error)
{
	cleanup_json json_t *record =
		json_loadb((const char *)text.data, text.len, JSON_REJECT_DUPLICATES, NULL);
	const json_int_t format = json_integer_value(json_object_get(record, "format"));

	if (format && format != RECORD_FORMAT)
		return error_set(error, -EPROTONOSUPPORT,
				 "the file of key %s has format %lld, and this release reads %d",
				 id, format, RECORD_FORMAT);
	if (!format || !is_sound(id, record))
		return error_set(error, -EBADMSG, "the file of key %s is damaged", id);
	*ret = TAKE_PTR(record);
	return 0;
}

static const char *record_path(char path[static PATH_MAX], const char *store, const char *id)
{
	char name[KEY_ID_SIZE + sizeof("keys/" SUFFIX)];

	snprintf(name, sizeof(name), "keys/%s" SUFFIX, id);
	characters_replace(name + strlen("keys/"), '/', '+');
	return folder_path(path, store, name);
}

int record_load(const char *store, const char *id, json_t **ret, struct error *error)
{
	cleanup_bytes struct bytes text = {};
	char path[PATH_MAX];
	int r = bytes_read(record_path(path, store, id), RECORD_SIZE_MAX, &text, error);

	if (r == -ENOENT)
		return error_set(error, r, "there is no key %s", id);
	return r < 0 ? r : record_parse(id, text, ret, error);
}

/* What a killed command left may hold a version that has been revoked since. */
static void drafts_remove(const char *store)
{
	char path[PATH_MAX];
	cleanup_closedir DIR *listing = opendir(folder_path(path, store, "keys"));
	const struct dirent *entry;

	while (listing && (entry = readdir(listing)))
		if (fnmatch("*" SUFFIX ".[!.][!.][!.][!.][!.][!.]", entry->d_name, 0) == 0)
			unlinkat(dirfd(listing), entry->d_name, 0);
}

int record_save(const char *store, const json_t *record, struct error *error)
{
	cleanup_free char *text = json_dumps(record, JSON_INDENT(1));
	char path[PATH_MAX];

	if (!text)
		return error_set(error, -ENOMEM, "cannot store the key: %m");
	drafts_remove(store);
	return bytes_write(record_path(path, store, json_text_at(record, "id")),
			   (struct bytes){ (uint8_t *)text, strlen(text) }, 0600, error);
}

int record_list(const char *store, json_t **ret, struct error *error)
{
	cleanup_free struct dirent **entries = NULL;
	char path[PATH_MAX], id[KEY_ID_SIZE];
	int count = scandir(folder_path(path, store, "keys"), &entries, NULL, alphasort);

	if (count < 0)
		return error_set(error, -errno, "cannot read %s: %m", path);
	*ret = json_array();
	for (int i = 0; i < count; i++) {
		cleanup_free struct dirent *entry = entries[i];

		if (fnmatch("*+*+*" SUFFIX, entry->d_name, 0) != 0)
			continue;
		entry->d_name[strlen(entry->d_name) - strlen(SUFFIX)] = '\0';
		characters_replace(entry->d_name, '+', '/');
		if (key_id_parse(entry->d_name, id, error) == 0)
			json_array_append_new(*ret, json_string(id));
	}
	return 0;
}

int record_version(const json_t *record, uint32_t *version, uint8_t ret[static HSM_WRAPPED_SIZE],
		   struct error *error)
{
	const json_t *versions = json_object_get(record, "versions"), *entry;
	const char *id = json_text_at(record, "id");

	*version = *version ?: json_array_size(versions);
	entry = json_array_get(versions, *version - 1);
	if (!entry)
		return error_set(error, -ENOENT, "key %s has no version %u", id, *version);
	if (json_object_get(entry, "revoked"))
		return error_set(error, -EKEYREVOKED, "version %u of key %s is revoked", *version,
				 id);
	return wrapped_decode(entry, ret) ? 0 : error_set(error, -ENOMEM, "key %s: %m", id);
}
