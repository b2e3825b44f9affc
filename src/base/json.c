#include "base/json.h"

#include <fcntl.h>
#include <sys/stat.h>

#define JSON_SIZE_MAX (16 << 20)

json_t *json_read(const char *path)
{
	cleanup_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	cleanup_fclose FILE *file = NULL;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > JSON_SIZE_MAX)
		return NULL;
	file = fdopen(fd, "r");
	if (!file)
		return NULL;
	TAKE_FD(fd);
	return json_loadf(file, 0, NULL);
}
