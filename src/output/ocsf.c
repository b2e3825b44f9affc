#include "output/ocsf.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#define OCSF_VERSION "1.2.0"
#define CATEGORY_FINDINGS 2
#define CLASS_DETECTION_FINDING 2004
#define ACTIVITY_CREATE 1
#define STATUS_NEW 1
#define ANALYTIC_RULE 1
#define DEVICE_SERVER 1
#define FILE_UNKNOWN 0
#define FILE_REGULAR 1

struct caption {
	int id;
	const char *name;
};

static const struct outcome {
	const char *verdict;
	enum severity severity;
	struct caption action, disposition;
} outcomes[] = {
	{ "killed", SEVERITY_CRITICAL, { 2, "Denied" }, { 2, "Blocked" } },
	{ "denied", SEVERITY_HIGH, { 2, "Denied" }, { 2, "Blocked" } },
	{ "audited", SEVERITY_MEDIUM, { 1, "Allowed" }, { 15, "Detected" } },
	{ "observed", SEVERITY_LOW, { 1, "Allowed" }, { 17, "Logged" } },
	{ NULL, SEVERITY_LOW, { 0, "Unknown" }, { 0, "Unknown" } },
};

static const char *const severity_names[] = {
	[SEVERITY_INFORMATIONAL] = "Informational",
	[SEVERITY_LOW] = "Low",
	[SEVERITY_MEDIUM] = "Medium",
	[SEVERITY_HIGH] = "High",
	[SEVERITY_CRITICAL] = "Critical",
};

/* NULL if it is absent or empty, which json_pack()'s "s*" leaves out. */
static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_text_at(object, key);

	return *text ? text : NULL;
}

static json_t *integer_at(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? value : NULL;
}

static const struct outcome *outcome_of(const json_t *event)
{
	const struct outcome *outcome = outcomes;

	while (outcome->verdict && strcmp(outcome->verdict, json_text_at(event, "verdict")) != 0)
		outcome++;
	return outcome;
}

enum severity ocsf_severity(const json_t *event)
{
	const json_t *response = json_object_get(event, "response");
	const char *rule = json_text_at(event, "rule");

	if (response)
		return json_is_true(json_object_get(response, "dry_run")) ? SEVERITY_MEDIUM
									  : SEVERITY_HIGH;
	if (strcmp(rule, "hook.run") == 0 || strcmp(rule, "gpu.memory") == 0)
		return SEVERITY_INFORMATIONAL;
	return outcome_of(event)->severity;
}

static json_int_t milliseconds_of(const char *time)
{
	struct tm tm = {};
	const char *rest = strptime(time, "%Y-%m-%dT%H:%M:%S", &tm);
	json_int_t ms = rest ? (json_int_t)timegm(&tm) * 1000 : 0;

	if (rest && *rest == '.')
		for (int unit = 100; unit && rest[1] >= '0' && rest[1] <= '9'; unit /= 10, rest++)
			ms += (json_int_t)(rest[1] - '0') * unit;
	return ms;
}

static json_t *file_of(const char *path, int type)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return path ? json_pack("{ss ss si}", "name", slash && slash[1] ? slash + 1 : path, "path",
				path, "type_id", type)
		    : NULL;
}

static json_t *command_line(const json_t *args)
{
	cleanup_free char *text = NULL;
	size_t len;
	FILE *out = json_array_size(args) ? open_memstream(&text, &len) : NULL;

	if (!out)
		return NULL;
	for (size_t i = 0; i < json_array_size(args); i++)
		fprintf(out, "%s%s", i ? " " : "",
			json_string_value(json_array_get(args, i)) ?: "");
	return fclose(out) == 0 ? json_string(text) : NULL;
}

static json_t *task_of(const json_t *task, json_t *parent)
{
	if (integer_at(task, "pid"))
		return json_pack("{sO ss* so*}", "pid", integer_at(task, "pid"), "name",
				 text_at(task, "comm"), "parent_process", parent);
	json_decref(parent);
	return NULL;
}

static json_t *process_of(const json_t *source)
{
	const json_t *ancestors = json_object_get(source, "ancestors");
	json_t *process = NULL, *uid = integer_at(source, "uid");

	for (size_t i = json_array_size(ancestors); i > 0; i--)
		process = task_of(json_array_get(ancestors, i - 1), process);
	process = task_of(source, process);
	json_object_update_new(
		process, json_pack("{sO* so* so* so*}", "tid", integer_at(source, "tid"), "file",
				   file_of(text_at(source, "exe"), FILE_REGULAR), "cmd_line",
				   command_line(json_object_get(source, "args")), "user",
				   uid ? json_pack("{so}", "uid",
						   json_sprintf("%lld", json_integer_value(uid)))
				       : NULL));
	return process;
}

static json_t *container_of(const json_t *source)
{
	const char *image = text_at(source, "image");

	if (!text_at(source, "id"))
		return NULL;
	return json_pack("{ss ss* so*}", "uid", text_at(source, "id"), "name",
			 text_at(source, "name"), "image",
			 image ? json_pack("{ss ss}", "uid", image, "name", image) : NULL);
}

/* The actor is the process that acted; the process and the file are what it acted on. */
static json_t *evidences_of(const json_t *event)
{
	json_t *actor = process_of(json_object_get(event, "process"));
	cleanup_json json_t *evidence = json_pack(
		"{so* so* so*}", "actor", actor ? json_pack("{so}", "process", actor) : NULL,
		"process", task_of(json_object_get(event, "target"), NULL), "file",
		file_of(text_at(json_object_get(event, "file"), "path"), FILE_UNKNOWN));

	if (!json_object_size(evidence))
		return NULL;
	json_object_set_new(evidence, "container",
			    container_of(json_object_get(event, "container")));
	return json_pack("[O]", evidence);
}

static void resource_add(json_t *resources, const char *type, const char *name, const char *uid,
			 const char *namespace)
{
	if (name || uid)
		json_array_append_new(resources,
				      json_pack("{ss ss* ss* ss*}", "type", type, "name", name,
						"uid", uid, "namespace", namespace));
}

static json_t *resources_of(const json_t *event)
{
	const json_t *pod = json_object_get(event, "pod"), *owner = json_object_get(pod, "owner");
	const json_t *container = json_object_get(event, "container");
	json_t *resources = json_array();

	resource_add(resources, "Tenant", text_at(event, "tenant"), NULL, NULL);
	resource_add(resources, "Pod", text_at(pod, "name"), text_at(pod, "uid"),
		     text_at(pod, "namespace"));
	resource_add(resources, text_at(owner, "kind") ?: "Owner", text_at(owner, "name"), NULL,
		     text_at(pod, "namespace"));
	resource_add(resources, "Container", text_at(container, "name"), text_at(container, "id"),
		     NULL);
	resource_add(resources, "GPU", text_at(json_object_get(event, "gpu"), "device"), NULL,
		     NULL);
	return resources;
}

/* Everything without an exact place in the finding, so that no field is lost, nor a future one. */
static json_t *unmapped_of(const json_t *event)
{
	static const char *const mapped[] = { "id", "node", "time", "rule", "message" };
	json_t *rest = json_copy((json_t *)event);

	for (size_t i = 0; i < ARRAY_SIZE(mapped); i++)
		json_object_del(rest, mapped[i]);
	return rest;
}

static json_t *metadata_of(const json_t *event)
{
	return json_pack("{ss s{ss ss} s[ss] ss* ss* ss*}", "version", OCSF_VERSION, "product",
			 "name", "gpuguard", "vendor_name", "gpuguard", "profiles", "host",
			 "security_control", "uid", text_at(event, "id"), "event_code",
			 text_at(event, "operation"), "original_time", text_at(event, "time"));
}

static json_t *finding_info_of(const json_t *event)
{
	const char *rule = text_at(event, "rule") ?: "unknown";

	return json_pack("{ss ss s{ss ss si ss}}", "uid", json_text_at(event, "id"), "title", rule,
			 "analytic", "uid", rule, "name", rule, "type_id", ANALYTIC_RULE, "type",
			 "Rule");
}

static json_t *finding_of(const json_t *event)
{
	const struct outcome *outcome = outcome_of(event);
	json_int_t count = json_integer_value(json_object_get(event, "count"));
	enum severity severity = ocsf_severity(event);

	/* clang-format off */
	return json_pack("{si ss si ss si ss si ss si ss si ss si ss si ss sI sI ss* so so s{si ss ss} so* so so}",
		"category_uid", CATEGORY_FINDINGS, "category_name", "Findings",
		"class_uid", CLASS_DETECTION_FINDING, "class_name", "Detection Finding",
		"activity_id", ACTIVITY_CREATE, "activity_name", "Create",
		"type_uid", CLASS_DETECTION_FINDING * 100 + ACTIVITY_CREATE,
		"type_name", "Detection Finding: Create",
		"status_id", STATUS_NEW, "status", "New",
		"severity_id", severity, "severity", severity_names[severity],
		"action_id", outcome->action.id, "action", outcome->action.name,
		"disposition_id", outcome->disposition.id, "disposition", outcome->disposition.name,
		"time", milliseconds_of(json_text_at(event, "time")),
		"count", MIN(count, INT32_MAX),
		"message", text_at(event, "message"),
		"metadata", metadata_of(event),
		"finding_info", finding_info_of(event),
		"device", "type_id", DEVICE_SERVER, "type", "Server", "name", json_text_at(event, "node"),
		"evidences", evidences_of(event),
		"resources", resources_of(event),
		"unmapped", unmapped_of(event));
	/* clang-format on */
}

ssize_t ocsf_line(const json_t *event, char *line, size_t size)
{
	cleanup_json json_t *finding = finding_of(event);

	return finding ? format_line(finding, line, size) : -ENOMEM;
}
