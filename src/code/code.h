/*
 * What GPU code is in a file or in a process. The input is hostile: call code_confine() first.
 * Only pread() touches a descriptor, so it may be a file, a memfd or /proc/PID/mem.
 *
 * Errors: -ENOEXEC not recognised, -ENODATA cut short, -EFBIG past a bound, -EBADMSG malformed,
 * -ENOMEM, or that of pread().
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

/* One image as it is stored, and a compressed bundle once expanded. */
#define CODE_IMAGE_MAX (UINT64_C(512) << 20)
/* One entry of a fatbin, once expanded. */
#define CODE_ENTRY_MAX (UINT64_C(256) << 20)
/* The bytes of entries and names that one image can have parsed. */
#define CODE_WORK_MAX (UINT64_C(2) << 30)
/* One image's result, as compact JSON. */
#define CODE_RESULT_MAX (UINT64_C(4) << 20)
/* What code_confine() leaves to the process. Past its time it gets SIGXCPU, then SIGKILL. */
#define CODE_MEMORY_MAX (UINT64_C(1536) << 20)
#define CODE_CPU_SECONDS 120

/*
 * Describes the one image that starts at offset. What follows it is ignored.
 *
 *   format             "fatbin", "cubin", "ptx", "amdgpu" or "bundle"
 *   size, sha256       of the image's bytes; for PTX, without the NUL that ends it
 *   architectures      ["sm_90a", "compute_90", "lto_90", "gfx942"]
 *   kernels            [{name, demangled if it differs}], without repeats
 *   kernels_truncated  true if names were left out; otherwise absent
 *   opaque             true if an entry, such as LTO IR, hides its kernels; otherwise absent
 *
 * Strings are escaped by text_escape(). Not for threads: the demangler borrows SIGVTALRM.
 */
int code_read_image(int fd, uint64_t offset, json_t **ret, struct error *error);

/*
 * For a host library: an object from each function that it exports as cu*, hip* or __hip* to its
 * offset in the file. A function outside the executable segments is left out.
 */
int code_read_exports(int fd, json_t **ret, struct error *error);

/* Borrows the image. A negative errno, with the error set, ends the scan. */
typedef int code_visit(json_t *image, void *context, struct error *error);

/*
 * Visits each image in a host ELF file, or in a file of bare images, with "offset" and, in the
 * former, "section" added. ret_ignored counts the unrecognised bytes after the last bare image.
 */
int code_scan_file(int fd, uint64_t size, code_visit *visit, void *context, uint64_t *ret_ignored,
		   struct error *error);

#define CODE_HASH_TEXT 65

/* The SHA-256 of the first size bytes, in hex. */
int code_hash_file(int fd, uint64_t size, char text[static CODE_HASH_TEXT], struct error *error);

/*
 * Leaves a single-threaded process able to compute, and to read, write and close the descriptors
 * that it has; so close the others first. Any other system call fails with EPERM. Root becomes
 * user and group 65534, which clears PR_SET_PDEATHSIG. After a failure, exit without parsing.
 */
int code_confine(struct error *error);
