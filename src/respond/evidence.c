/* Saves what a kill or an eviction destroys: the processes, and the events that led to it. */
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/store.h"
#include "event/record.h"
#include "respond/internal.h"
#include "tenant/cgroup.h"

#define EVIDENCE_VERSION 1
#define FILES_MAX 200
#define PROCESSES_MAX 1024
#define CGROUPS_MAX 1024

static json_t *process_describe(unsigned long pid)
{
	struct event_record record = {};
	cleanup_close int folder = -EBADF, args = -EBADF;
	char path[32], stat[1024], exe[PATH_MAX] = "", *name, *rest;
	ssize_t len;

	snprintf(path, sizeof(path), "/proc/%lu", pid);
	folder = open(path, O_PATH | O_CLOEXEC);
	file_read_at(folder, "stat", stat, sizeof(stat));
	name = strchr(stat, '(');
	rest = strrchr(stat, ')');
	if (!name || !rest || strlen(rest) < sizeof(") S 1"))
		return NULL;
	*rest = '\0';
	args = openat(folder, "cmdline", O_RDONLY | O_CLOEXEC);
	len = read(args, record.args, sizeof(record.args));
	record.args_len = len > 0 ? len : 0;
	return json_pack("{sI sI so so* so}", "pid", (json_int_t)pid, "parent",
			 (json_int_t)strtol(rest + strlen(") S "), NULL, 10), "comm",
			 record_text(name + 1, EVENT_COMM_SIZE), "exe",
			 readlinkat(folder, "exe", exe, sizeof(exe) - 1) > 0
				 ? record_text(exe, sizeof(exe))
				 : NULL,
			 "args", record_args(&record));
}

static json_t *processes_describe(const char *cgroup)
{
	json_t *processes = json_array();
	char top[PATH_MAX], path[PATH_MAX], line[32];
	int left = CGROUPS_MAX;
	FTS *walk;

	snprintf(top, sizeof(top), CGROUP_FS "%s", cgroup);
	walk = *cgroup ? fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
				  NULL)
		       : NULL;
	for (const FTSENT *entry; walk && left > 0 && (entry = fts_read(walk));) {
		cleanup_fclose FILE *list = NULL;

		if (entry->fts_info != FTS_D)
			continue;
		left--;
		snprintf(path, sizeof(path), "%s/cgroup.procs", entry->fts_path);
		list = fopen(path, "re");
		while (list && json_array_size(processes) < PROCESSES_MAX &&
		       fgets(line, sizeof(line), list))
			json_array_append_new(processes, process_describe(strtoul(line, NULL, 10)));
	}
	if (walk)
		fts_close(walk);
	return processes;
}

/* Their names sort by time. */
static void folder_prune(const char *folder)
{
	CLEANUP(globfree) glob_t files = {};
	char pattern[PATH_MAX + 8];

	snprintf(pattern, sizeof(pattern), "%s/*.json", folder);
	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i + FILES_MAX < files.gl_pathc; i++)
		unlink(files.gl_pathv[i]);
}

void evidence_save(struct responder *responder, json_t *subject)
{
	const char *tenant = json_text_at(subject, "tenant");
	cleanup_json json_t *evidence =
		json_pack("{sO so so}", "subject", subject, "processes",
			  processes_describe(json_text_at(subject, "cgroup")), "events",
			  responder->setup.recent_events(responder->setup.context, tenant));
	char folder[PATH_MAX], name[128], when[32];
	int64_t now = clock_ns(CLOCK_REALTIME);
	struct tm tm;
	int r;

	strftime(when, sizeof(when), "%Y%m%dT%H%M%S", gmtime_r(&(time_t){ now / NS_PER_S }, &tm));
	snprintf(folder, sizeof(folder), "%s/evidence", responder->setup.cluster->state_dir);
	snprintf(name, sizeof(name), "%s.%09dZ-%s.json", when, (int)(now % NS_PER_S), tenant);
	mkdir(folder, 0700);
	r = store_save(folder, name, EVIDENCE_VERSION, evidence);
	if (r < 0)
		error_set(&responder->problem, r, "evidence cannot be saved in %s: %m", folder);
	else
		json_object_set_new(subject, "evidence", json_sprintf("%s/%s", folder, name));
	folder_prune(folder);
}
