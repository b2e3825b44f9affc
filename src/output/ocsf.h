/* An event as an OCSF Detection Finding. */
#pragma once

#include "base/json.h"
#include "event/format.h"

/* A finding repeats some of its event's fields. */
#define OCSF_LINE_SIZE ((size_t)3 * FORMAT_SIZE)

/* OCSF's severity_id, from which syslog's follows. */
enum severity {
	SEVERITY_INFORMATIONAL = 1,
	SEVERITY_LOW,
	SEVERITY_MEDIUM,
	SEVERITY_HIGH,
	SEVERITY_CRITICAL,
};

enum severity ocsf_severity(const json_t *event);

/* As format_line(). The same event always gives the same line. */
ssize_t ocsf_line(const json_t *event, char *line, size_t size);
