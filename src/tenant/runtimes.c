#include "tenant/runtimes.h"

#include <glob.h>
#include <limits.h>

#define FOLDERS                                                                                     \
	"{/usr/bin,/usr/sbin,/usr/local/bin,/usr/local/sbin,/bin,/sbin,/opt/bin,/usr/libexec/crio," \
	"/usr/lib/cri-o-runc/sbin,/home/kubernetes/bin,/run/current-system/sw/bin,"                 \
	"/snap/docker/current/bin,/snap/microk8s/current/bin,/var/lib/k0s/bin,"                     \
	"/var/lib/rancher/k3s/data/*/bin,/var/lib/rancher/rke2/data/*/bin}"

static void runtime_add(json_t *runtimes, const char *path)
{
	cleanup_free char *real = realpath(path, NULL);

	json_object_set_new_nocheck(runtimes, real ?: path, json_boolean(real));
}

json_t *runtimes_find(const struct policy *policy)
{
	static const char *const names[] = { "runc", "crun" };
	CLEANUP(globfree) glob_t folders = {};
	json_t *runtimes = json_object();
	char path[PATH_MAX];

	for (size_t i = 0; i < policy->runtimes.count; i++)
		runtime_add(runtimes, policy->runtimes.items[i]);
	glob(FOLDERS, GLOB_BRACE | GLOB_ONLYDIR, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(names); j++) {
			snprintf(path, sizeof(path), "%s/%s", folders.gl_pathv[i], names[j]);
			runtime_add(runtimes, path);
		}
	}
	return runtimes;
}
