/* Registers the host's runtimes, its folders of programs, and what hooks may write to. */
#include <fcntl.h>
#include <string.h>

#include "base/notes.h"
#include "kernel/internal.h"
#include "tenant/runtimes.h"

/* Adds the flags, and returns the node for the names in this folder. */
static int place_mark(struct fill *fill, const char *path, uint32_t flags, uint32_t *ret_node)
{
	int map = bpf_map__fd(fill->kernel->bpf->maps.places);
	cleanup_close int fd = open(path, O_PATH | O_CLOEXEC);
	struct identify_request identity;
	struct place place = {};
	struct claim_key key;
	int r = fd < 0 ? -errno : programs_identify(fill->kernel, fd, &identity);

	if (r != 0)
		return r;
	key = (struct claim_key){ identity.file, fill->index };
	if (bpf_map_lookup_elem(map, &key, &place) < 0)
		place.node = names_new_node(fill);
	place.flags |= flags;
	*ret_node = place.node;
	return bpf_map_update_elem(map, &key, &place, BPF_ANY);
}

/* Marks what is at the path now, and whatever has that name in its folder later. */
static int place_add(struct fill *fill, const char *path, uint32_t flags)
{
	const char *name = strrchr(path, '/') + 1;
	cleanup_free char *folder = strndup(path, name - path);
	uint32_t node = 0;

	place_mark(fill, path, flags, &node);
	return !folder ? -ENOMEM : place_mark(fill, folder, 0, &node) ?: names_add_place(fill, node, name, flags);
}

static void places_warn(struct fill *fill, const char *key, const char *path, int r)
{
	if (r < 0)
		notes_add(fill->warnings, "%s: %s has no effect for now: %s", key, path,
			  strerror(-r));
}

/* A place that is missing stops no policy: most of the usual ones are, on any one host. */
int places_fill(struct fill *fill)
{
	static const char *const programs[] = { "/bin",      "/sbin",          "/usr/bin",
						"/usr/sbin", "/usr/local/bin", "/usr/local/sbin" };
	static const char *const logs[] = {
		"/var/log/nvidia-container-toolkit.log",
		"/var/log/nvidia-container-runtime.log",
		"/var/log/nvidia-container-runtime-hook.log",
		"/var/log/nvidia-container-cli.log",
	};
	const struct policy *policy = fill->plan->policy;
	cleanup_json json_t *runtimes = runtimes_find(policy);
	const json_t *exists;
	const char *path;
	uint32_t node;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		place_mark(fill, programs[i], PLACE_PROGRAMS, &node);
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		place_add(fill, logs[i], PLACE_WRITABLE);
	for (size_t i = 0; i < policy->hook_writable.count; i++)
		places_warn(fill, "hooks.writable", policy->hook_writable.items[i],
			    place_add(fill, policy->hook_writable.items[i], PLACE_WRITABLE));
	json_object_foreach(runtimes, path, exists) {
		int r = place_add(fill, path, PLACE_RUNTIME);

		places_warn(fill, "runtimes", path, json_is_true(exists) ? r : 0);
	}
	for (size_t i = 0; i < policy->runtimes.count; i++)
		places_warn(fill, "runtimes", policy->runtimes.items[i],
			    access(policy->runtimes.items[i], F_OK) < 0 ? -errno : 0);
	return 0;
}
