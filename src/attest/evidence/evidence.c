#include "attest/evidence/evidence.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* In the order in which they are preferred. */
static const char *const endings[] = { ".bin",  ".der", ".pem", ".crt", ".cer",
				       ".crl",  ".dat", ".hex", ".b64", ".base64",
				       ".json", ".txt", ".xml", ".log", "" };

static struct evidence_file *file_find(const struct evidence *evidence, const char *name)
{
	for (size_t i = 0; i < evidence->count; i++)
		if (strcmp(evidence->files[i].name, name) == 0)
			return &evidence->files[i];
	return NULL;
}

int evidence_add(struct evidence *evidence, const char *name, const void *data, size_t len)
{
	struct evidence_file *file = file_find(evidence, name);
	cleanup_free char *own_name = NULL;
	cleanup_free uint8_t *copy = NULL;

	if (len > EVIDENCE_FILE_SIZE_MAX || (!file && evidence->count == EVIDENCE_FILES_MAX))
		return -E2BIG;
	evidence->files = evidence->files ?: calloc(EVIDENCE_FILES_MAX, sizeof(*file));
	own_name = strdup(name);
	copy = calloc(1, len + 1);
	if (!evidence->files || !own_name || !copy)
		return -ENOMEM;
	if (len)
		memcpy(copy, data, len);
	if (!file) {
		file = &evidence->files[evidence->count++];
		file->name = TAKE_PTR(own_name);
	}
	bytes_free(&file->bytes);
	file->bytes = (struct bytes){ TAKE_PTR(copy), len };
	return 0;
}

struct bytes evidence_get(const struct evidence *evidence, const char *name)
{
	const struct evidence_file *file = file_find(evidence, name);

	return file ? file->bytes : (struct bytes){};
}

bool evidence_has_stem(const char *name, const char *stem)
{
	for (size_t i = 0; strncmp(name, stem, strlen(stem)) == 0 && i < ARRAY_SIZE(endings); i++)
		if (strcmp(name + strlen(stem), endings[i]) == 0)
			return true;
	return false;
}

const struct evidence_file *evidence_find(const struct evidence *evidence, const char *stem,
					  size_t *skip)
{
	char name[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		const struct evidence_file *file;

		snprintf(name, sizeof(name), "%s%s", stem, endings[i]);
		file = file_find(evidence, name);
		if (file && *skip == 0)
			return file;
		*skip -= file != NULL;
	}
	return NULL;
}

/* Such as a firmware image beside the report. An OCSP answer may have any ending. */
static bool is_unrelated(const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	return strncmp(name, "ocsp", 4) != 0 && !evidence_has_stem(strrchr(name, '.') ?: "", "");
}

static int folder_load(struct evidence *evidence, const char *folder, size_t root_len,
		       struct error *error);

static int entry_load(struct evidence *evidence, const char *path, size_t root_len,
		      struct error *error)
{
	const char *name = path + root_len + 1;
	cleanup_bytes struct bytes bytes = {};
	struct stat status;
	int r;

	if (stat(path, &status) < 0)
		return is_unrelated(path) ? 0
					  : error_set(error, -errno, "cannot read %s: %m", path);
	if (S_ISDIR(status.st_mode) && !strchr(name, '/'))
		return folder_load(evidence, path, root_len, error);
	if (!S_ISREG(status.st_mode) || is_unrelated(path))
		return 0;
	r = bytes_read(path, EVIDENCE_FILE_SIZE_MAX, &bytes, error);
	if (r < 0)
		return r;
	r = evidence_add(evidence, name, bytes.data, bytes.len);
	if (r == -E2BIG)
		return error_set(error, r, "%.*s has more than the limit of %d files",
				 (int)root_len, path, EVIDENCE_FILES_MAX);
	return r < 0 ? error_set(error, r, "cannot read %s: %m", path) : 0;
}

static int folder_load(struct evidence *evidence, const char *folder, size_t root_len,
		       struct error *error)
{
	cleanup_free struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort), r = 0;
	char path[PATH_MAX];

	if (count < 0)
		return error_set(error, -errno, "cannot read the folder %s: %m", folder);
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (r == 0 && entries[i]->d_name[0] != '.')
			r = entry_load(evidence, path, root_len, error);
		free(entries[i]);
	}
	return r;
}

int evidence_load(struct evidence *evidence, const char *folder, struct error *error)
{
	return folder_load(evidence, folder, strlen(folder), error);
}

int evidence_save(const struct evidence *evidence, const char *folder, struct error *error)
{
	char path[PATH_MAX];
	int r = 0;

	mkdir(folder, 0755);
	for (size_t i = 0; r == 0 && i < evidence->count; i++) {
		const char *name = evidence->files[i].name, *slash = strchr(name, '/');

		if (slash) {
			snprintf(path, sizeof(path), "%s/%.*s", folder, (int)(slash - name), name);
			mkdir(path, 0755);
		}
		snprintf(path, sizeof(path), "%s/%s", folder, name);
		r = bytes_write(path, evidence->files[i].bytes, 0644, error);
	}
	return r;
}

void evidence_done(struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->count; i++) {
		free(evidence->files[i].name);
		bytes_free(&evidence->files[i].bytes);
	}
	free(evidence->files);
	*evidence = (struct evidence){};
}
