#include "gpu/xid.h"

#include <fcntl.h>
#include <string.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/file.h"

static enum xid_kind code_kind(uint32_t code)
{
	switch (code) {
	case 13: /* engine exception */
	case 31: /* MMU fault */
		return XID_ACCESS;
	case 32: /* bad command stream */
	case 69:
	case XID_CHANNEL_STOPPED:
	case 45: /* channel removed */
		return XID_APPLICATION;
	case 48: /* memory errors */
	case 63:
	case 64:
	case 92:
	case 94:
	case 95:
	case 74:  /* NVLink */
	case 79:  /* off the bus */
	case 119: /* firmware */
	case 120:
		return XID_HARDWARE;
	default:
		return XID_OTHER;
	}
}

const char *xid_kind_name(enum xid_kind kind)
{
	static const char *const names[] = { "access", "application", "hardware", "other" };

	return names[kind];
}

static bool skip(const char **text, const char *expected)
{
	size_t len = strlen(expected);

	if (strncmp(*text, expected, len) != 0)
		return false;
	*text += len;
	return true;
}

static bool take_number(const char **text, uint64_t max, uint64_t *ret)
{
	char *end;

	if (**text < '0' || **text > '9')
		return false;
	*ret = strtoull(*text, &end, 10);
	*text = end;
	return *ret <= max;
}

/*
 * The kernel never gives its own facility to what a process writes to the log. Within its records,
 * only the start can be trusted: the process's name comes after the pid.
 */
bool xid_parse(const char *record, uint64_t *ret_sequence, struct xid *ret)
{
	uint64_t priority, time_us, code, pid;
	size_t len;

	if (!take_number(&record, UINT32_MAX, &priority) || !skip(&record, ",") ||
	    !take_number(&record, UINT64_MAX, ret_sequence) || LOG_FAC(priority) != LOG_KERN ||
	    !skip(&record, ",") || !take_number(&record, UINT64_MAX, &time_us))
		return false;
	record += strcspn(record, ";\n");
	if (!skip(&record, ";NVRM: Xid (PCI:"))
		return false;

	len = strspn(record, "0123456789abcdef:");
	if (len < strlen("0000:00:00") || len >= XID_BUS_SIZE)
		return false;
	*ret = (struct xid){ .time_us = time_us };
	memcpy(ret->bus, record, len);
	record += len;
	record += strspn(record, " GPU-CI:0123456789"); /* a MIG instance */
	if (!skip(&record, "): ") || !take_number(&record, UINT16_MAX, &code) ||
	    !skip(&record, ", "))
		return false;

	ret->code = code;
	ret->kind = code_kind(code);
	ret->text = record;
	if (skip(&record, "pid=") && take_number(&record, INT32_MAX, &pid) && skip(&record, ", "))
		ret->pid = pid;
	return true;
}

int xid_gpu_index(const char *bus)
{
	static const char key[] = "\nDevice Minor:";
	char path[80], text[1024];
	const char *line;

	snprintf(path, sizeof(path), "/proc/driver/nvidia/gpus/%s.0/information", bus);
	line = file_read_at(AT_FDCWD, path, text, sizeof(text)) == 0 ? strstr(text, key) : NULL;
	return line ? (int)strtoul(line + strlen(key), NULL, 10) : -ENOENT;
}
