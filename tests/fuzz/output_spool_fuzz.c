/* Whatever a segment holds, the spool gets past it and delivers what is written afterwards. */
#include <fcntl.h>
#include <string.h>

#include "output/spool.h"

static char folder[] = "/tmp/gpuguard-spool.XXXXXX";
static int dir = -EBADF;

static void folder_remove(void)
{
	rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sink sink = { "fuzz", .capacity = 1 << 30 };
	struct spool_batch batch;
	bool ends_well = false;
	struct spool *spool;
	struct error error;

	if (dir < 0 && mkdtemp(folder) && (dir = open(folder, O_PATH)) >= 0)
		atexit(folder_remove);

	cleanup_close int fd =
		openat(dir, "v1-0000000000000001", O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (write(fd, data, size) < 0 || spool_open(folder, &sink, &spool, &error) < 0 ||
	    spool_append(spool, "last\n", 5) < 0)
		abort();
	while (spool_peek(spool, 3, &batch) == 0 && batch.count) {
		const struct spool_line *line = &batch.lines[batch.count - 1];

		if (memchr(line->text, '\n', line->len) != line->text + line->len - 1)
			abort();
		ends_well = line->len == 5 && memcmp(line->text, "last\n", 5) == 0;
		spool_consume(spool);
	}
	spool_free(spool);
	if (!ends_well || sink.queued || unlinkat(dir, "v1-0000000000000002", 0) < 0)
		abort();
	return 0;
}
