/* Finds the containers that are already running, from their processes. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "abi/container.h"
#include "base/file.h"
#include "policy/path.h"
#include "tenant/cgroup.h"
#include "tenant/container.h"

#define STATES "/run/{runc,containerd/runc/*,docker/runtime-runc/*,crun}/*/{state.json,status}"

/* Under each first process's pid, its container's "id" and "bundle". */
static json_t *states_read(void)
{
	CLEANUP(globfree) glob_t paths = {};
	json_t *states = json_object();

	glob(STATES, GLOB_BRACE, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		cleanup_json json_t *state = json_read(paths.gl_pathv[i]);
		const json_t *pid =
			json_object_get(state, "init_process_pid") ?: json_object_get(state, "pid");
		const json_t *labels = json_object_get(json_object_get(state, "config"), "labels");
		const char *bundle = json_text_at(state, "bundle");
		char key[24];

		for (size_t j = 0; j < json_array_size(labels); j++) {
			const char *label = json_string_value(json_array_get(labels, j)) ?: "";

			bundle = strncmp(label, "bundle=", 7) == 0 ? label + 7 : bundle;
		}
		*strrchr(paths.gl_pathv[i], '/') = '\0';
		snprintf(key, sizeof(key), "%lld", json_integer_value(pid));
		json_object_set_new(states, key,
				    json_pack("{ssss}", "id", strrchr(paths.gl_pathv[i], '/') + 1,
					      "bundle", bundle));
	}
	return states;
}

/* Cuts the path after the outermost cgroup that is named as the kernel programs know a container's.
 */
static bool cgroup_cut_at_id(char *cgroup, char id[static CONTAINER_ID_SIZE])
{
	for (char *name = cgroup + 1, *end; *name; name = end + (*end == '/')) {
		const char *hex = end = strchrnul(name, '/');

		hex -= end - name > 6 && strncmp(end - 6, ".scope", 6) == 0 ? 6 : 0;
		if (hex - name < CONTAINER_HEX_LEN)
			continue;
		hex -= CONTAINER_HEX_LEN;
		if (strspn(hex, "0123456789abcdef") != CONTAINER_HEX_LEN ||
		    (hex - name >= 7 && strncmp(hex - 7, "conmon-", 7) == 0))
			continue;
		snprintf(id, CONTAINER_ID_SIZE, "%.*s", CONTAINER_HEX_LEN, hex);
		*end = '\0';
		return true;
	}
	return false;
}

/* The first process of a PID namespace, in a cgroup of its own. A sandbox such as bwrap has none.
 */
static bool process_leads_container(const char *folder, const char *cgroup)
{
	cleanup_close int dir = open(folder, O_PATH | O_CLOEXEC);
	cleanup_free char *parents = NULL;
	const char *pids, *parent;
	char status[4096];

	if (file_read_at(dir, "status", status, sizeof(status)) < 0)
		return false;
	pids = strstr(status, "\nNSpid:\t");
	parent = strstr(status, "\nPPid:\t");
	pids = pids ? strpbrk(pids + 8, "\t\n") : NULL;
	if (!pids || !parent || strncmp(pids, "\t1\n", 3) != 0)
		return false;
	parents = cgroup_of(strtoul(parent + 7, NULL, 10));
	return parents && strcmp(parents, cgroup) != 0;
}

static bool process_has_own_root(const char *folder)
{
	struct stat root, host;
	char path[64];

	snprintf(path, sizeof(path), "%s/root", folder);
	return stat(path, &root) == 0 && stat("/proc/1/root", &host) == 0 &&
	       (root.st_dev != host.st_dev || root.st_ino != host.st_ino);
}

static void process_adopt(json_t *found, const json_t *states, const char *folder, const char *own)
{
	const char *pid = strrchr(folder, '/') + 1;
	const json_t *state = json_object_get(states, pid);
	cleanup_free char *cgroup =
		process_has_own_root(folder) ? cgroup_of(strtoul(pid, NULL, 10)) : NULL;
	char id[CONTAINER_ID_SIZE], path[2 * PATH_MAX];
	struct stat status;
	json_t *facts;

	if (!cgroup)
		return;
	if (!cgroup_cut_at_id(cgroup, id)) {
		if (!state && !process_leads_container(folder, cgroup))
			return;
		snprintf(id, sizeof(id), "%s",
			 state ? json_text_at(state, "id") : strrchr(cgroup, '/') + 1);
	}

	snprintf(path, sizeof(path), CGROUP_FS "%s", cgroup);
	if (path_is_within(own, cgroup) || !container_id_is_plain(id) ||
	    json_object_get(found, id) || stat(path, &status) < 0)
		return;
	facts = container_describe(id, state ? json_text_at(state, "bundle") : NULL);
	json_object_set_new(facts, "cgroup_id", json_integer((json_int_t)status.st_ino));
	json_object_set_new(found, id, facts);
}

json_t *containers_scan(void)
{
	CLEANUP(globfree) glob_t processes = {};
	cleanup_json json_t *states = states_read();
	cleanup_free char *own = cgroup_own();
	json_t *found = json_object();

	glob("/proc/[1-9]*", 0, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc; i++)
		process_adopt(found, states, processes.gl_pathv[i], own ?: "/");
	return found;
}
