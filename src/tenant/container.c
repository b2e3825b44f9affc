#include "tenant/container.h"

#include <glob.h>
#include <limits.h>
#include <string.h>

#include "abi/container.h"

#define TEXT_MAX 255

/* Patterns, most of them formats for the container's id. */
#define BUNDLES                                                                             \
	"{/run{,/k3s,/k0s}/containerd/io.containerd.runtime.v2.task/*/%1$s,/run/crun/%1$s," \
	"/{run,var/lib}/containers/storage/*-containers/%1$s/userdata}/config.json"
#define DOCKER \
	"{/var/lib/docker,/var/snap/docker/common/var-lib-docker}/containers/%s/config.v2.json"
#define PODMAN "/var/lib/containers/storage/*-containers/{,volatile-}containers.json"

bool container_id_is_plain(const char *id)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.";

	return *id && *id != '.' && !id[strspn(id, allowed)] && strlen(id) < CONTAINER_ID_SIZE;
}

static json_t *json_read_first(const char *pattern)
{
	CLEANUP(globfree) glob_t paths = {};

	return glob(pattern, GLOB_BRACE, NULL, &paths) == 0 ? json_read(paths.gl_pathv[0]) : NULL;
}

/* The first to tell wins. */
static void fact_add(json_t *facts, const char *key, const char *text)
{
	if (*text && strlen(text) <= TEXT_MAX && !json_object_get(facts, key))
		json_object_set_new(facts, key, json_string(text));
}

static void docker_ask(json_t *facts, const char *id)
{
	cleanup_json json_t *config = NULL;
	char pattern[PATH_MAX];
	const char *name;

	snprintf(pattern, sizeof(pattern), DOCKER, id);
	config = json_read_first(pattern);
	name = json_text_at(config, "Name");
	fact_add(facts, "name", name + (*name == '/'));
	fact_add(facts, "image", json_text_at(json_object_get(config, "Config"), "Image"));
}

static void podman_ask(json_t *facts, const char *id)
{
	CLEANUP(globfree) glob_t paths = {};

	glob(PODMAN, GLOB_BRACE, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		cleanup_json json_t *list = json_read(paths.gl_pathv[i]);

		for (size_t j = 0; j < json_array_size(list); j++) {
			const json_t *entry = json_array_get(list, j);
			cleanup_json json_t *metadata =
				strcmp(json_text_at(entry, "id"), id) == 0
					? json_loads(json_text_at(entry, "metadata"), 0, NULL)
					: NULL;

			/* CRI-O shares this store, and has the plain name under another key. */
			fact_add(facts, "name", json_text_at(metadata, "metadata-name"));
			fact_add(facts, "name", json_text_at(metadata, "name"));
			fact_add(facts, "image", json_text_at(metadata, "image-name"));
		}
	}
}

static void bundle_ask(json_t *facts, const char *id, const char *bundle)
{
	static const char *const keys[][2] = {
		{ "name", "io.kubernetes.cri.container-name" },
		{ "name", "io.kubernetes.container.name" },
		{ "name", "nerdctl/name" },
		{ "image", "io.kubernetes.cri.image-name" },
		{ "image", "io.kubernetes.cri-o.ImageName" },
		{ "image", "org.opencontainers.image.ref.name" },
	};
	cleanup_json json_t *config = NULL;
	char path[PATH_MAX];

	if (bundle) {
		snprintf(path, sizeof(path), "%s/config.json", bundle);
		config = json_read(path);
	}
	if (!config) {
		snprintf(path, sizeof(path), BUNDLES, id);
		config = json_read_first(path);
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		fact_add(facts, keys[i][0],
			 json_text_at(json_object_get(config, "annotations"), keys[i][1]));
}

/* The engines come first, since podman copies an image's own annotations into the bundle. */
json_t *container_describe(const char *id, const char *bundle)
{
	json_t *facts = json_object();

	if (!container_id_is_plain(id))
		return facts;
	if (strlen(id) == CONTAINER_HEX_LEN) {
		docker_ask(facts, id);
		podman_ask(facts, id);
	}
	bundle_ask(facts, id, bundle);
	if (strlen(id) != CONTAINER_HEX_LEN)
		fact_add(facts, "name", id);
	return facts;
}
