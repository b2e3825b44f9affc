#include "attest/broker/softhsm.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"

#define LOCK_WAIT_S 30

DEFINE_CLEANUP(struct softhsm *, softhsm_stop)

/* Not recorded in the store, which may move to another distribution. */
static const char *module_find(void)
{
	static const char *const places[] = {
		"/usr/lib/softhsm/libsofthsm2.so",
		"/usr/lib64/pkcs11/libsofthsm2.so",
		"/usr/lib/pkcs11/libsofthsm2.so",
		"/usr/local/lib/softhsm/libsofthsm2.so",
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (access(places[i], R_OK) == 0)
			return places[i];
	return NULL;
}

/* Removes the copies of processes that were killed. */
static void copies_sweep(const char *work)
{
	cleanup_closedir DIR *listing = opendir(work);
	const struct dirent *entry;
	char path[PATH_MAX];
	struct error ignored;

	while (listing && (entry = readdir(listing))) {
		cleanup_close int lock = -EBADF;

		if (strncmp(entry->d_name, "copy.", 5) != 0)
			continue;
		lock = folder_lock(folder_path(path, work, entry->d_name), 0, &ignored);
		if (lock >= 0)
			folder_remove(path);
	}
}

static int copy_claim(struct softhsm *softhsm, const char *store, struct error *error)
{
	cleanup_close int lock = -EBADF;
	char work[PATH_MAX], path[PATH_MAX];
	int r = folder_make(folder_path(work, store, "work"), error);

	if (r < 0)
		return r;
	/* Or a sweep could come between making a copy's folder and locking it. */
	lock = folder_lock(work, LOCK_WAIT_S, error);
	if (lock < 0)
		return lock;
	copies_sweep(work);
	if (!mkdtemp(folder_path(path, work, "copy.XXXXXX")))
		return error_set(error, -errno, "cannot write in %s: %m", work);
	memcpy(softhsm->folder, path, sizeof(path));
	softhsm->lock = folder_lock(path, 0, error);
	return softhsm->lock < 0 ? softhsm->lock : 0;
}

/* The format cannot quote, so the folder is named by a descriptor, which also keeps it short. */
static int configuration_write(const struct softhsm *softhsm, struct error *error)
{
	char path[PATH_MAX];
	cleanup_fclose FILE *file =
		fopen(folder_path(path, softhsm->folder, "softhsm2.conf"), "we");

	if (!file ||
	    fprintf(file,
		    "directories.tokendir = /proc/self/fd/%d/token\n"
		    "objectstore.backend = file\nlog.level = ERROR\n",
		    softhsm->directory) < 0 ||
	    fflush(file) != 0 || setenv("SOFTHSM2_CONF", path, 1) < 0)
		return error_set(error, -errno, "cannot write %s: %m", path);
	return 0;
}

int softhsm_start(const char *store, bool empty, struct softhsm **ret, struct error *error)
{
	CLEANUP(softhsm_stopp) struct softhsm *softhsm = malloc(sizeof(*softhsm));
	char from[PATH_MAX], to[PATH_MAX];
	int r;

	if (!softhsm)
		return error_set(error, -ENOMEM, "cannot open the token: %m");
	*softhsm = (struct softhsm){ .module = module_find(), .lock = -EBADF, .directory = -EBADF };
	if (!softhsm->module)
		return error_set(error, -ENOPKG, "libsofthsm2.so is missing: install softhsm2");
	if ((r = copy_claim(softhsm, store, error)) < 0)
		return r;
	softhsm->directory = open(softhsm->folder, O_PATH | O_CLOEXEC);
	if (softhsm->directory < 0)
		return error_set(error, -errno, "cannot read %s: %m", softhsm->folder);
	folder_path(to, softhsm->folder, "token");
	r = empty ? folder_make(to, error)
		  : folder_copy(folder_path(from, store, "token"), to, false, error);
	if (r < 0 || (r = configuration_write(softhsm, error)) < 0)
		return r;
	*ret = TAKE_PTR(softhsm);
	return 0;
}

int softhsm_keep(const struct softhsm *softhsm, const char *store, struct error *error)
{
	char from[PATH_MAX], to[PATH_MAX];

	return folder_copy(folder_path(from, softhsm->folder, "token"),
			   folder_path(to, store, "token"), true, error);
}

void softhsm_stop(struct softhsm *softhsm)
{
	if (!softhsm)
		return;
	if (*softhsm->folder)
		folder_remove(softhsm->folder);
	closep(&softhsm->lock);
	closep(&softhsm->directory);
	free(softhsm);
}
