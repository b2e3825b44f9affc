#include "kube/allocation.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "gpu/nvml.h"
#include "kube/checkpoint.h"

#define RETRY_MAX_S 16

struct allocations {
	struct event_base *base;
	void (*changed)(void *context);
	void *context;
	char *folder, *path;
	const char *system_root;
	struct event *notices;

	struct stat seen;
	json_t *file; /* the last good one: running pods keep their GPUs if it is removed */
	struct device_names names;
	struct checkpoint checkpoint;
	int retry_s, retry_in_s;

	pid_t child;
	struct event *pipe;
	struct evbuffer *answer;
	bool ask_again; /* the file changed while the child ran */
};

static void event_close(struct event **event)
{
	cleanup_close int fd = *event ? event_get_fd(*event) : -EBADF;

	if (*event)
		event_free(TAKE_PTR(*event));
}

/* Takes fd. */
static struct event *event_open(struct allocations *allocations, int fd, event_callback_fn readable)
{
	struct event *event = fd < 0 ? NULL
				     : event_new(allocations->base, fd, EV_READ | EV_PERSIST,
						 readable, allocations);

	if (event)
		event_add(event, NULL);
	else
		closep(&fd);
	return event;
}

static void paths_find(const struct allocations *allocations, const char *pattern, glob_t *ret)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", allocations->system_root, pattern);
	glob(path, ret->gl_pathv ? GLOB_APPEND : 0, NULL, ret);
}

static void gpus_read(struct allocations *allocations)
{
	CLEANUP(globfree) glob_t nvidia = {}, amd = {};
	char text[4096];

	json_object_clear(allocations->names.gpus);
	paths_find(allocations, "/proc/driver/nvidia/gpus/*/information", &nvidia);
	for (size_t i = 0; i < nvidia.gl_pathc; i++)
		if (file_read_at(AT_FDCWD, nvidia.gl_pathv[i], text, sizeof(text)) == 0)
			device_names_add_nvidia(allocations->names.gpus, text);
	paths_find(allocations, "/sys/bus/pci/drivers/amdgpu/*:*/drm/renderD*", &amd);
	paths_find(allocations, "/sys/devices/platform/amdgpu_xcp*/drm/renderD*", &amd);
	for (size_t i = 0; i < amd.gl_pathc; i++)
		device_names_add_render(allocations->names.gpus, amd.gl_pathv[i]);
}

/* The driver's table is fixed, and has thousands of lines. Returns whether it is new. */
static bool caps_read(struct allocations *allocations)
{
	cleanup_fclose FILE *file = NULL;
	char text[PATH_MAX];

	if (json_object_size(allocations->names.caps))
		return false;
	snprintf(text, sizeof(text), "%s/proc/driver/nvidia-caps/mig-minors",
		 allocations->system_root);
	file = fopen(text, "re");
	while (file && fgets(text, sizeof(text), file))
		device_names_add_cap(allocations->names.caps, text);
	return json_object_size(allocations->names.caps);
}

/* Makes this file the current one, unless it is no checkpoint. */
static bool file_apply(struct allocations *allocations, json_t *file)
{
	struct checkpoint *old = &allocations->checkpoint, new;
	bool differs;

	if (checkpoint_resolve(file, &allocations->names, &new) < 0)
		return false;
	if (new.has_mig && caps_read(allocations)) {
		free(new.pods);
		return file_apply(allocations, file);
	}
	differs = !allocations->file || new.count != old->count ||
		  memcmp(new.pods, old->pods, new.count * sizeof(*new.pods)) != 0;
	free(old->pods);
	*old = new;
	json_incref(file);
	json_decref(allocations->file);
	allocations->file = file;
	if (differs && allocations->changed)
		allocations->changed(allocations->context);
	return true;
}

static void on_answer(int fd, short what __attribute__((unused)), void *context)
{
	struct allocations *allocations = context;
	struct nvml_name name;

	if (evbuffer_read(allocations->answer, fd, -1) > 0)
		return;
	event_close(&allocations->pipe);
	/* A GPU that does not answer this time must not take a running pod's instance away. */
	while (evbuffer_remove(allocations->answer, &name, sizeof(name)) == sizeof(name))
		json_object_setn_new(
			allocations->names.migs, name.uuid, strnlen(name.uuid, sizeof(name.uuid)),
			json_pack("[iii]", name.minor, name.gpu_instance, name.compute_instance));
	file_apply(allocations, allocations->file);
}

static bool child_is_gone(struct allocations *allocations)
{
	if (allocations->child > 0 &&
	    (allocations->pipe || waitpid(allocations->child, NULL, WNOHANG) == 0))
		return false;
	allocations->child = 0;
	return true;
}

static void nvml_ask(struct allocations *allocations)
{
	int fd = -EBADF;

	allocations->ask_again = !child_is_gone(allocations);
	if (allocations->ask_again)
		return;
	allocations->child = nvml_spawn_names(&fd);
	allocations->pipe = event_open(allocations, fd, on_answer);
}

static void file_read(struct allocations *allocations)
{
	cleanup_json json_t *file = NULL;

	if (stat(allocations->path, &allocations->seen) < 0 ||
	    !(file = json_read(allocations->path)))
		return;
	gpus_read(allocations);
	if (!file_apply(allocations, file))
		return;
	allocations->retry_s = allocations->retry_in_s = 1;
	/* A GPU may have been partitioned anew, under UUIDs that are already known. */
	if (allocations->checkpoint.needs_nvml ||
	    (allocations->checkpoint.has_mig && json_object_size(allocations->names.migs)))
		nvml_ask(allocations);
}

static bool file_has_changed(const struct allocations *allocations)
{
	const struct stat *seen = &allocations->seen;
	struct stat now;

	return stat(allocations->path, &now) == 0 &&
	       (now.st_ino != seen->st_ino || now.st_size != seen->st_size ||
		now.st_ctim.tv_sec != seen->st_ctim.tv_sec ||
		now.st_ctim.tv_nsec != seen->st_ctim.tv_nsec);
}

static void on_notice(int fd, short what __attribute__((unused)), void *context)
{
	char notices[4096];

	if (read(fd, notices, sizeof(notices)) > 0)
		file_read(context);
}

/* The folder may not exist yet, or have been made anew. Adding a watch again changes nothing. */
static void folder_watch(struct allocations *allocations)
{
	if (!allocations->notices)
		allocations->notices =
			event_open(allocations, inotify_init1(IN_NONBLOCK | IN_CLOEXEC), on_notice);
	if (allocations->notices)
		inotify_add_watch(event_get_fd(allocations->notices), allocations->folder,
				  IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR);
}

void allocations_tick(struct allocations *allocations)
{
	folder_watch(allocations);
	if (child_is_gone(allocations) && allocations->ask_again)
		nvml_ask(allocations);
	if (file_has_changed(allocations)) {
		file_read(allocations);
	} else if (allocations->checkpoint.unresolved && --allocations->retry_in_s <= 0) {
		allocations->retry_s = MIN(2 * allocations->retry_s, RETRY_MAX_S);
		allocations->retry_in_s = allocations->retry_s;
		gpus_read(allocations);
		file_apply(allocations, allocations->file);
		if (allocations->checkpoint.needs_nvml && !allocations->child)
			nvml_ask(allocations);
	}
}

struct allocations *allocations_new_at(struct event_base *base, const char *system_root,
				       const char *kubelet_root, void (*changed)(void *context),
				       void *context)
{
	struct allocations *allocations = malloc(sizeof(*allocations));

	if (!allocations)
		return NULL;
	*allocations = (struct allocations){
		.base = base,
		.context = context,
		.system_root = system_root,
		.names = { json_object(), json_object(), json_object() },
		.answer = evbuffer_new(),
	};
	if (!allocations->answer ||
	    asprintf(&allocations->folder, "%s/device-plugins", kubelet_root) < 0 ||
	    asprintf(&allocations->path, "%s/kubelet_internal_checkpoint", allocations->folder) <
		    0) {
		allocations_free(allocations);
		return NULL;
	}
	allocations_tick(allocations);
	allocations->changed = changed;
	return allocations;
}

struct allocations *allocations_new(struct event_base *base, const char *kubelet_root,
				    void (*changed)(void *context), void *context)
{
	return allocations_new_at(base, "", kubelet_root, changed, context);
}

bool allocations_are_known(const struct allocations *allocations)
{
	return allocations->file;
}

void allocations_visit(const struct allocations *allocations,
		       void (*visit)(void *context, const char *pod_uid,
				     const struct pod_grant *grant),
		       void *context)
{
	for (size_t i = 0; i < allocations->checkpoint.count; i++)
		visit(context, allocations->checkpoint.pods[i].pod_uid,
		      &allocations->checkpoint.pods[i].grant);
}

void allocations_free(struct allocations *allocations)
{
	if (!allocations)
		return;
	event_close(&allocations->notices);
	event_close(&allocations->pipe);
	if (!child_is_gone(allocations)) /* not waited for: it may be stuck in the driver */
		kill(allocations->child, SIGKILL);
	if (allocations->answer)
		evbuffer_free(allocations->answer);
	json_decref(allocations->file);
	json_decref(allocations->names.gpus);
	json_decref(allocations->names.migs);
	json_decref(allocations->names.caps);
	free(allocations->checkpoint.pods);
	free(allocations->folder);
	free(allocations->path);
	free(allocations);
}
