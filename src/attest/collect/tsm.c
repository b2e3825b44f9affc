/* The CPU's report, through configfs-tsm (Documentation/ABI/testing/configfs-tsm-report). */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "attest/collect/certs.h"
#include "attest/collect/internal.h"
#include "base/text.h"

#define CCEL "/sys/firmware/acpi/tables/data/CCEL"
#define ATTRIBUTE_SIZE_MAX 64
#define NOT_AZURE "Azure's vTPM evidence is not supported"

/* A folder of our own, in which the kernel makes the attributes. */
struct entry {
	char path[PATH_MAX - NAME_MAX];
	bool made;
	const char *tee;
};

static void entry_done(struct entry *entry)
{
	if (entry->made)
		rmdir(entry->path);
}

static int entry_read(const struct entry *entry, const char *name, size_t size_max,
		      struct bytes *ret, struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", entry->path, name);
	return bytes_read(path, size_max, ret, error);
}

static int entry_number(const struct entry *entry, const char *name, unsigned long *ret,
			struct error *error)
{
	cleanup_bytes struct bytes text = {};
	int r = entry_read(entry, name, ATTRIBUTE_SIZE_MAX, &text, error);
	char *end;

	if (r < 0)
		return r;
	*ret = strtoul((const char *)text.data, &end, 10);
	return end == (const char *)text.data || *end != '\n'
		       ? error_set(error, -EBADMSG, "%s/%s is not a number", entry->path, name)
		       : 0;
}

/* configfs takes a binary attribute when it is closed, and drops any error: see entry_report(). */
static int entry_write(const struct entry *entry, const char *name, const void *data, size_t len,
		       struct error *error)
{
	cleanup_close int fd = -EBADF;
	char path[PATH_MAX];
	ssize_t done;

	snprintf(path, sizeof(path), "%s/%s", entry->path, name);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	done = fd < 0 ? -1 : write(fd, data, len);
	if (done != (ssize_t)len)
		return error_set(error, done < 0 ? -errno : -EIO, "cannot write %s: %m", path);
	return 0;
}

static int entry_explain(const char *folder, int code, struct error *error)
{
	if (code == -ENOENT)
		return error_set(
			error, code,
			"%s does not exist: evidence needs an SEV-SNP or TDX guest with Linux 6.7 or later, configfs mounted and sev-guest or tdx-guest loaded. " NOT_AZURE,
			folder);
	if (code == -ENXIO)
		return error_set(
			error, code,
			"no driver is behind %s: evidence needs an SEV-SNP or TDX guest with sev-guest or tdx-guest loaded. " NOT_AZURE,
			folder);
	return error_set(error, code, "cannot make a folder in %s: %m%s", folder,
			 code == -EACCES || code == -EPERM || code == -EROFS
				 ? " (this needs root, and configfs mounted for writing)"
				 : "");
}

static int entry_make(struct entry *entry, const char *folder, struct error *error)
{
	cleanup_bytes struct bytes provider = {};
	cleanup_free char *name = NULL;
	uint64_t tag; /* not the process id, which containers share */
	int r;

	if (getrandom(&tag, sizeof(tag), 0) < 0)
		return error_set(error, -errno, "cannot get random bytes: %m");
	if (snprintf(entry->path, sizeof(entry->path), "%s/gpuguard-%016" PRIx64, folder, tag) >=
	    (int)sizeof(entry->path))
		return entry_explain(folder, -ENAMETOOLONG, error);
	if (mkdir(entry->path, 0700) < 0)
		return entry_explain(folder, -errno, error);
	entry->made = true;

	r = entry_read(entry, "provider", ATTRIBUTE_SIZE_MAX, &provider, error);
	if (r == -ENOENT)
		return error_set(error, r, "%s is not the report folder of configfs-tsm", folder);
	if (r < 0)
		return r;
	name = text_escape((const char *)provider.data, strcspn((const char *)provider.data, "\n"));
	if (name && strcmp(name, "sev_guest") == 0)
		entry->tee = "snp";
	else if (name && strcmp(name, "tdx_guest") == 0)
		entry->tee = "tdx";
	else
		return error_set(
			error, -EOPNOTSUPP,
			"the provider \"%s\" is not supported, only sev_guest and tdx_guest",
			name ?: "");
	return 0;
}

/* Under an SVSM the guest runs above VMPL 0, the default, and may not ask for that level. */
static int entry_set_level(const struct entry *entry, unsigned long *writes, struct error *error)
{
	unsigned long floor;
	int r = entry_number(entry, "privlevel_floor", &floor, error);
	char text[24];

	if (r < 0 || floor == 0)
		return r;
	++*writes;
	return entry_write(entry, "privlevel", text, snprintf(text, sizeof(text), "%lu", floor),
			   error);
}

/* The generation counts writes, so it shows both one that was dropped and one by somebody else. */
static int entry_report(const struct entry *entry, const uint8_t *report_data, struct bytes *report,
			struct bytes *table, struct error *error)
{
	const bool snp = strcmp(entry->tee, "snp") == 0;
	unsigned long before, after, writes = 1;
	int r = entry_number(entry, "generation", &before, error);

	if (r == 0 && snp)
		r = entry_set_level(entry, &writes, error);
	r = r ?: entry_write(entry, "inblob", report_data, COLLECT_REPORT_DATA_SIZE, error);
	if (r < 0)
		return r;
	r = entry_read(entry, "outblob", EVIDENCE_FILE_SIZE_MAX, report, error);
	if (r < 0 || report->len == 0)
		return error_set(error, r ?: -ENODATA, "the CPU gave no report: %m%s",
				 snp ? "" : " (TDX needs a quote generation service on the host)");
	if (snp)
		r = entry_read(entry, "auxblob", EVIDENCE_FILE_SIZE_MAX, table, error);
	r = r ?: entry_number(entry, "generation", &after, error);
	if (r == 0 && after - before != writes)
		return error_set(
			error, -EBUSY,
			"the generation of %s rose by %lu and not by %lu, so the report may answer another process's request",
			entry->path, after - before, writes);
	return r;
}

/* Firmware need not keep an event log, and container runtimes hide it. */
static int ccel_add(struct evidence *cpu, struct error *error)
{
	cleanup_bytes struct bytes log = {};
	int r = bytes_read(CCEL, EVIDENCE_FILE_SIZE_MAX, &log, error);

	if (r == -ENOENT)
		return 0;
	return r ?: collect_add(cpu, "ccel.bin", log.data, log.len, error);
}

static int table_add(struct bytes table, struct evidence *cpu, struct error *error)
{
	struct certs certs;
	int r = certs_parse(table, &certs, error);

	if (r < 0)
		return r;
	r = certs_add(&certs, cpu);
	return r < 0 ? error_set(error, r, "cannot add the host's certificates: %m") : 0;
}

int tsm_tee(const char *folder, const char **ret, struct error *error)
{
	CLEANUP(entry_done) struct entry entry = {};
	int r = entry_make(&entry, folder, error);

	*ret = entry.tee;
	return r;
}

int tsm_collect(const char *folder, const uint8_t report_data[COLLECT_REPORT_DATA_SIZE],
		struct evidence *cpu, struct error *error)
{
	cleanup_bytes struct bytes report = {}, table = {};
	CLEANUP(entry_done) struct entry entry = {};
	int r = entry_make(&entry, folder, error);

	if (!entry.tee)
		return r;
	r = entry_report(&entry, report_data, &report, &table, error);
	if (r < 0)
		return r;
	if (strcmp(entry.tee, "snp") == 0)
		return collect_add(cpu, "report.bin", report.data, report.len, error)
			       ?: table_add(table, cpu, error);
	return collect_add(cpu, "quote.bin", report.data, report.len, error)
		       ?: ccel_add(cpu, error);
}
