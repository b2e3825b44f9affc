#include "gpu/amd.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

#define TOPOLOGY "/sys/class/kfd/kfd/topology"

/* The number after the key, or 0. */
static uint64_t property(int dir, const char *file, const char *key)
{
	char text[4096];
	const char *found =
		file_read_at(dir, file, text, sizeof(text)) < 0 ? NULL : strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

size_t amd_gpus_read(struct amd_gpu gpus[static AMD_GPUS_MAX])
{
	CLEANUP(globfree) glob_t nodes = {};
	size_t count = 0;

	glob(TOPOLOGY "/nodes/*", 0, NULL, &nodes);
	for (size_t i = 0; i < nodes.gl_pathc && count < AMD_GPUS_MAX; i++) {
		cleanup_close int dir = open(nodes.gl_pathv[i], O_PATH | O_CLOEXEC);

		gpus[count] = (struct amd_gpu){
			.id = property(dir, "gpu_id", ""),
			.number =
				property(dir, "properties", "drm_render_minor ") - DRM_MINOR_RENDER,
			.memory = property(dir, "mem_banks/0/properties", "size_in_bytes "),
		};

		/* A CPU is a node too, with id 0. */
		count += gpus[count].id && gpus[count].number < AMD_GPUS_MAX;
	}
	return count;
}

uint64_t amd_topology_generation(void)
{
	return property(AT_FDCWD, TOPOLOGY "/generation_id", "");
}
