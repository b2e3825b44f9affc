#include "measure/register.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define TDX_DIR "/sys/devices/virtual/misc/tdx_guest/measurements"
#define RTMR3 TDX_DIR "/rtmr3:sha384"
#define REPORT_DIR "/sys/kernel/config/tsm/report/gpuguard"
#define SNP_REPORT_SIZE 1184
#define SNP_HOST_DATA 0xc0

#define TPM_DEVICE "/dev/tpmrm0"
#define TPM_HEADER_SIZE 10
#define PCR_FIRST \
	8 /* the firmware has those below, and those above can be reset or need a locality */
#define PCR_LAST 15
#define SHA256_SIZE 32

#define BE16(value) (((value) >> 8) & 0xff), ((value) & 0xff)
#define BE32(value) BE16((value) >> 16), BE16(value)

int register_find(const char *name, struct hardware_register *ret)
{
	char known[8];

	*ret = (struct hardware_register){ EVP_sha384(), REGISTER_SIZE_MAX, -1 };
	for (int pcr = PCR_FIRST; pcr <= PCR_LAST; pcr++) {
		snprintf(known, sizeof(known), "pcr%d", pcr);
		if (strcmp(name, known) == 0)
			*ret = (struct hardware_register){ EVP_sha256(), SHA256_SIZE, pcr };
	}
	return ret->pcr >= 0 || strcmp(name, "rtmr3") == 0 ? 0 : -EINVAL;
}

/* In one call, as these files demand. */
static int file_transfer(const char *path, int direction, void *data, size_t size)
{
	cleanup_close int fd = open(path, direction | O_CLOEXEC);
	ssize_t done = fd < 0                  ? -1
		       : direction == O_RDONLY ? read(fd, data, size)
					       : write(fd, data, size);

	return done < 0 ? -errno : (size_t)done == size ? 0 : -EIO;
}

/* Two commands of fixed size do not earn the root daemon a TPM library. Returns the reply's size.
 */
static ssize_t tpm_exchange(const uint8_t *command, size_t size, uint8_t reply[static 128],
			    struct error *error)
{
	cleanup_close int fd = open(TPM_DEVICE, O_RDWR | O_CLOEXEC);
	ssize_t len = fd < 0 || write(fd, command, size) < 0 ? -1 : read(fd, reply, 128);

	if (len < TPM_HEADER_SIZE)
		return error_set(error, len < 0 ? -errno : -EIO,
				 "cannot use the TPM " TPM_DEVICE ": %m");
	if (reply[8] || reply[9])
		return error_set(error, -EIO, "the TPM answers with error 0x%02x%02x", reply[8],
				 reply[9]);
	return len;
}

static int pcr_read(int pcr, uint8_t *ret, struct error *error)
{
	/* TPM2_PCR_Read, of one PCR in the SHA-256 bank. The digest ends the reply. */
	const uint8_t command[] = { BE16(0x8001),   BE32(20), BE32(0x17e), BE32(1), BE16(0xb), 3, 0,
				    1 << (pcr - 8), 0 };
	const ssize_t wanted = TPM_HEADER_SIZE + 20 + SHA256_SIZE;
	uint8_t reply[128];
	ssize_t len = tpm_exchange(command, sizeof(command), reply, error);

	if (len < 0)
		return (int)len;
	if (len != wanted)
		return error_set(error, -EOPNOTSUPP, "the TPM has no SHA-256 bank for PCR %d", pcr);
	memcpy(ret, reply + len - SHA256_SIZE, SHA256_SIZE);
	return 0;
}

static int pcr_extend(int pcr, const uint8_t *digest, struct error *error)
{
	/* TPM2_PCR_Extend, with an empty password, of one SHA-256 digest. */
	uint8_t command[65] = { BE16(0x8002), BE32(65),         BE32(0x182), BE32(pcr),
				BE32(9),      BE32(0x40000009), BE16(0),     0,
				BE16(0),      BE32(1),          BE16(0xb) };
	uint8_t reply[128];
	ssize_t len;

	memcpy(command + sizeof(command) - SHA256_SIZE, digest, SHA256_SIZE);
	len = tpm_exchange(command, sizeof(command), reply, error);
	return len < 0 ? (int)len : 0;
}

static int rtmr_transfer(int direction, void *data, struct error *error)
{
	int r = file_transfer(RTMR3, direction, data, REGISTER_SIZE_MAX);

	return r < 0 ? error_set(error, r,
				 "cannot use " RTMR3
				 ": %m; it needs a TDX guest with Linux 6.16 or later")
		     : 0;
}

int register_read(struct hardware_register from, uint8_t *ret, struct error *error)
{
	return from.pcr >= 0 ? pcr_read(from.pcr, ret, error) : rtmr_transfer(O_RDONLY, ret, error);
}

int register_extend(struct hardware_register to, const uint8_t *digest, struct error *error)
{
	return to.pcr >= 0 ? pcr_extend(to.pcr, digest, error)
			   : rtmr_transfer(O_WRONLY, (void *)digest, error);
}

int register_read_launch(uint8_t ret[static REGISTER_SIZE_MAX], struct error *error)
{
	uint8_t report[SNP_REPORT_SIZE] = {};
	char provider[sizeof("sev_guest") - 1];
	int r;

	if (file_transfer(TDX_DIR "/mrconfigid", O_RDONLY, ret, REGISTER_SIZE_MAX) == 0)
		return 0;
	mkdir(REPORT_DIR, 0700);
	r = file_transfer(REPORT_DIR "/provider", O_RDONLY, provider, sizeof(provider));
	if (r == 0 && memcmp(provider, "sev_guest", sizeof(provider)) != 0)
		r = -EOPNOTSUPP;
	r = r ?: file_transfer(REPORT_DIR "/inblob", O_WRONLY, report, 64)
	      ?: file_transfer(REPORT_DIR "/outblob", O_RDONLY, report, sizeof(report));
	rmdir(REPORT_DIR);
	if (r < 0)
		return error_set(
			error, r,
			"cannot read HOST_DATA or MRCONFIGID: %m; that needs SEV-SNP with Linux 6.7, or TDX with Linux 6.16");
	memset(ret, 0, REGISTER_SIZE_MAX);
	memcpy(ret, report + SNP_HOST_DATA, SHA256_SIZE);
	return 0;
}
