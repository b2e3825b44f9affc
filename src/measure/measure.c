/*
 * The log is a header, "gpuguard-log 1 REGISTER VALUE", and then one line for each extension. The
 * hash of a line, without its newline, is what was extended.
 */
#include "measure/measure.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "measure/register.h"

#define HEADER "gpuguard-log 1 "
#define LOG_SIZE_MAX (512 << 10)
#define LOCK_WAIT_S 10

void measure_digest(const void *object, size_t size, const char *policy_digest, bool enforce_hooks,
		    char ret[static GUARD_DIGEST_TEXT])
{
	uint8_t digest[GUARD_DIGEST_SIZE];
	char text[256];

	EVP_Digest(object, size, digest, NULL, EVP_sha256(), NULL);
	snprintf(text, sizeof(text), "gpuguard 1\nbpf %s\npolicy %s\n%s",
		 text_hex(digest, sizeof(digest), ret), policy_digest,
		 enforce_hooks ? "enforce-hooks\n" : "");
	EVP_Digest(text, strlen(text), digest, NULL, EVP_sha256(), NULL);
	text_hex(digest, sizeof(digest), ret);
}

bool measure_target_is_valid(const char *target)
{
	return strcmp(target, "launch") == 0 ||
	       register_find(target, &(struct hardware_register){}) == 0;
}

/*
 * The length of the start of the log that leads to the register's value, or 0. A line past it was
 * written by a daemon that died before it could extend the register.
 */
static off_t log_proven(FILE *log, struct hardware_register in, const char *start,
			const uint8_t *now)
{
	uint8_t pair[2 * REGISTER_SIZE_MAX];
	char line[256];
	size_t len;

	if (!OPENSSL_hexstr2buf_ex(pair, in.size, &len, start, '\0') || len != in.size)
		return 0;
	while (memcmp(pair, now, in.size) != 0) {
		if (ftello(log) > LOG_SIZE_MAX || !fgets(line, sizeof(line), log))
			return 0;
		EVP_Digest(line, strcspn(line, "\n"), pair + in.size, NULL, in.hash, NULL);
		EVP_Digest(pair, 2 * in.size, pair, NULL, in.hash, NULL);
	}
	return ftello(log);
}

/* If something else has extended the register, the log starts again from there. */
static int log_extend(FILE *log, const char *target, const char *event, struct error *error)
{
	char line[256], name[8] = "", value[2 * REGISTER_SIZE_MAX + 1] = "";
	uint8_t now[REGISTER_SIZE_MAX], digest[REGISTER_SIZE_MAX];
	struct hardware_register to;
	int fd = fileno(log), r;
	off_t proven;

	if (!fgets(line, sizeof(line), log) && !target)
		return 0;
	if (!feof(log) && sscanf(line, HEADER "%7s %96s", name, value) != 2)
		return error_set(error, -EBADMSG, MEASURE_LOG " is damaged, or of another release");
	if (*name && target && strcmp(name, target) != 0)
		return error_set(error, -EBUSY,
				 "this boot measures into %s; a change to %s needs a reboot", name,
				 target);
	target = target ?: name;
	if (register_find(target, &to) < 0)
		return error_set(error, -EBADMSG, MEASURE_LOG " names no register");
	r = register_read(to, now, error);
	if (r < 0)
		return r;

	proven = log_proven(log, to, value, now);
	if (ftruncate(fd, proven) < 0 ||
	    (!proven && dprintf(fd, HEADER "%s %s\n", target, text_hex(now, to.size, value)) < 0) ||
	    dprintf(fd, "%s\n", event) < 0)
		return error_set(error, -errno, "cannot write " MEASURE_LOG ": %m");
	EVP_Digest(event, strlen(event), digest, NULL, to.hash, NULL);
	return register_extend(to, digest, error);
}

/* A collector shares the lock while it gets its report. Any reader could keep it, so not for ever.
 */
static int event_record(const char *target, const char *event, struct error *error)
{
	int64_t deadline = deadline_after(LOCK_WAIT_S);
	cleanup_fclose FILE *log = NULL;

	if (!target && access(MEASURE_LOG, F_OK) < 0)
		return 0;
	mkdir(MEASURE_DIR, 0755);
	log = fopen(MEASURE_LOG, "a+e");
	if (!log)
		return error_set(error, -errno, "cannot open " MEASURE_LOG ": %m");
	while (flock(fileno(log), LOCK_EX | LOCK_NB) < 0 && deadline_nap(deadline))
		continue;
	return log_extend(log, target, event, error);
}

static int launch_match(const char *digest, struct error *error)
{
	uint8_t launched[REGISTER_SIZE_MAX];
	char text[2 * REGISTER_SIZE_MAX + 1];
	int r = register_read_launch(launched, error);
	const char *padding = text + GUARD_DIGEST_TEXT - 1;

	if (r < 0)
		return r;
	text_hex(launched, sizeof(launched), text);
	if (strncmp(text, digest, padding - text) == 0 && !padding[strspn(padding, "0")])
		return 0;
	return error_set(error, -EKEYREJECTED,
			 "the guard's digest is %s, but this machine was launched for %s", digest,
			 text);
}

int measure_load(const char *target, const char *digest, struct error *error)
{
	char event[128];

	if (target && strcmp(target, "launch") == 0)
		return launch_match(digest, error);
	snprintf(event, sizeof(event), "gpuguard.io load %s", digest);
	return event_record(target, event, error);
}

int measure_off(struct error *error)
{
	return event_record(NULL, "gpuguard.io off -", error);
}
