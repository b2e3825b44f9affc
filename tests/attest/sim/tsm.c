/*
 * A preloaded stand-in for configfs-tsm, in the plain folder $SIM/tsm. It fills a template from the
 * test PKI and signs it. It also moves the default paths of the report folder, the firmware's
 * event log and the guard's log into $SIM, so that a program needs no flags.
 */
#undef _FORTIFY_SOURCE /* it defines open() */
#include <fcntl.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "machine.h"

enum {
	SNP_POLICY = 0x08,
	SNP_VMPL = 0x30,
	SNP_REPORT_DATA = 0x50,
	SNP_MEASUREMENT = 0x90,
	SNP_HOST_DATA = 0xc0,
	SNP_RESERVED = 0x208,
	SNP_SIGNATURE = 0x2a0,

	TDX_ATTRIBUTES = 48 + 120,
	TDX_MRTD = 48 + 136,
	TDX_MRCONFIGID = 48 + 184,
	TDX_RTMR3 = 48 + 472,
	TDX_REPORT_DATA = 48 + 520,
	TDX_SIGNED = 48 + 584,
};

static const char *const attributes[] = { "provider", "generation", "privlevel", "privlevel_floor",
					  "inblob",   "outblob",    "auxblob" };

static const char *path_move(const char *path, char moved[PATH_MAX])
{
	static const char *const moves[][2] = {
		{ "/sys/kernel/config/tsm/report", "tsm" },
		{ "/sys/firmware/acpi/tables/data/CCEL", "tdx/ccel.bin" },
		{ "/run/gpuguard-measurements/log", "guard.log" },
	};

	for (size_t i = 0; getenv("SIM") && i < ARRAY_SIZE(moves); i++) {
		const size_t len = strlen(moves[i][0]);

		if (strncmp(path, moves[i][0], len) == 0) {
			snprintf(moved, PATH_MAX, "%s/%s%s", getenv("SIM"), moves[i][1],
				 path + len);
			return moved;
		}
	}
	return path;
}

/* What follows "$SIM/", if the path lies below the report folder. */
static const char *path_inside(const char *path)
{
	const char *sim = getenv("SIM");
	const size_t len = sim ? strlen(sim) : 0;

	return sim && strncmp(path, sim, len) == 0 && strncmp(path + len, "/tsm/", 5) == 0
		       ? path + len + 1
		       : NULL;
}

static const char *attribute_path(const char *entry, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s/%s", getenv("SIM"), entry, name);
	return path;
}

static void attribute_put(const char *entry, const char *name, const void *data, size_t len)
{
	char path[PATH_MAX];
	cleanup_fclose FILE *file = fopen(attribute_path(entry, name, path), "we");

	if (!file || fwrite(data, 1, len, file) != len)
		machine_fail(path);
}

static void number_put(const char *entry, const char *name, long number)
{
	char text[24];

	attribute_put(entry, name, text, snprintf(text, sizeof(text), "%ld\n", number));
}

static long number_get(const char *entry, const char *name)
{
	struct blob text;

	machine_read(entry, name, &text);
	return strtol((char *)text.data, NULL, 10);
}

static void launch_fill(uint8_t *to)
{
	struct blob hex;

	machine_read(".", "launch", &hex);
	hex.data[64] = '\0';
	OPENSSL_hexstr2buf_ex(to, 32, NULL, (char *)hex.data, '\0');
	to[0] ^= machine_has("launch");
}

static void snp_fill(struct blob *report, const char *chip, const uint8_t *data, long level)
{
	uint8_t signature[96];

	memcpy(report->data + SNP_REPORT_DATA, data, 64);
	launch_fill(report->data + SNP_HOST_DATA);
	report->data[SNP_POLICY + 2] |= machine_has("debug") << 3;
	report->data[SNP_MEASUREMENT] ^= machine_has("measurement");
	report->data[SNP_RESERVED] = machine_has("reserved");
	report->data[SNP_VMPL] = level;
	machine_sign(chip, report->data, SNP_SIGNATURE, 48, signature);
	for (size_t i = 0; i < 48; i++) {
		report->data[SNP_SIGNATURE + i] = signature[47 - i];
		report->data[SNP_SIGNATURE + 72 + i] = signature[95 - i];
	}
}

static void rtmr_extend(uint8_t *rtmr, const char *event, size_t len)
{
	uint8_t both[96];

	memcpy(both, rtmr, 48);
	SHA384((const uint8_t *)event, len, both + 48);
	SHA384(both, sizeof(both), rtmr);
}

/* As if the daemon had extended it with each event of its log. */
static void rtmr_fill(uint8_t *rtmr)
{
	char path[PATH_MAX], line[256], start[97];
	cleanup_fclose FILE *log = fopen(attribute_path(".", "guard.log", path), "re");

	if (log && fscanf(log, "gpuguard-log 1 rtmr3 %96s\n", start) == 1) {
		OPENSSL_hexstr2buf_ex(rtmr, 48, NULL, start, '\0');
		while (fgets(line, sizeof(line), log))
			rtmr_extend(rtmr, line, strcspn(line, "\n"));
	}
	if (machine_has("rtmr3"))
		rtmr_extend(rtmr, "unlogged", 8);
}

static void tdx_fill(struct blob *quote, const char *chip, const uint8_t *data)
{
	memcpy(quote->data + TDX_REPORT_DATA, data, 64);
	launch_fill(quote->data + TDX_MRCONFIGID);
	rtmr_fill(quote->data + TDX_RTMR3);
	quote->data[TDX_ATTRIBUTES] |= machine_has("debug");
	quote->data[TDX_MRTD] ^= machine_has("measurement");
	machine_sign(chip, quote->data, TDX_SIGNED, 32, quote->data + TDX_SIGNED + 4);
}

/* Fails as the kernel does: without 64 bytes of input, and for a level below the floor. */
static bool report_make(const char *entry)
{
	const long level = number_get(entry, "privlevel");
	const bool tdx = machine_has("tdx");
	struct blob input, blob;
	char chip[32];

	machine_read(entry, "inblob", &input);
	if (input.len != 64 || level < number_get(entry, "privlevel_floor") ||
	    machine_has("no-report"))
		return false;
	if (machine_has("race"))
		number_put(entry, "generation", number_get(entry, "generation") + 1);
	snprintf(chip, sizeof(chip), "%s/%s", tdx ? "tdx" : "snp",
		 machine_has("revoked")   ? "revoked"
		 : machine_has("old-tcb") ? "old"
		 : machine_has("vlek")    ? "vlek"
					  : "good");
	machine_read(chip, "template", &blob);
	if (tdx)
		tdx_fill(&blob, chip, input.data);
	else
		snp_fill(&blob, chip, input.data, level);
	attribute_put(entry, "outblob", blob.data, blob.len);
	if (!tdx && !machine_has("no-certs")) {
		machine_read(chip, "auxblob", &blob);
		attribute_put(entry, "auxblob", blob.data, blob.len - machine_has("cut-certs"));
	}
	return true;
}

int open(const char *given, int flags, ...)
{
	char moved[PATH_MAX], entry[PATH_MAX];
	const char *path = path_move(given, moved), *inside = path_inside(path);
	unsigned int mode = 0;
	va_list args;
	char *name;

	va_start(args, flags);
	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(args, unsigned int);
	va_end(args);
	if (inside) {
		snprintf(entry, sizeof(entry), "%s", inside);
		name = strrchr(entry, '/');
		*name++ = '\0';
		if ((flags & O_ACCMODE) != O_RDONLY)
			number_put(entry, "generation", number_get(entry, "generation") + 1);
		if (strcmp(name, "outblob") == 0 && !report_make(entry)) {
			errno = EINVAL;
			return -1;
		}
	}
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int mkdir(const char *given, mode_t mode)
{
	char moved[PATH_MAX];
	const char *path = path_move(given, moved), *entry = path_inside(path), *provider;
	int r;

	if (entry && machine_has("no-provider")) {
		errno = ENXIO;
		return -1;
	}
	r = (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
	if (r < 0 || !entry)
		return r;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		attribute_put(entry, attributes[i], "", 0);
	provider = machine_has("cca")   ? "arm_cca_guest\n"
		   : machine_has("tdx") ? "tdx_guest\n"
					: "sev_guest\n";
	attribute_put(entry, "provider", provider, strlen(provider));
	number_put(entry, "generation", 0);
	number_put(entry, "privlevel_floor", machine_number("vmpl", 0));
	return 0;
}

int rmdir(const char *given)
{
	char moved[PATH_MAX], attribute[PATH_MAX];
	const char *path = path_move(given, moved), *entry = path_inside(path);

	for (size_t i = 0; entry && i < ARRAY_SIZE(attributes); i++)
		unlink(attribute_path(entry, attributes[i], attribute));
	return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
