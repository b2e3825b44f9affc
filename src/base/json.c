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

json_int_t json_count(json_t *object, const char *key, uint64_t add)
{
	json_int_t sum;

	if (__builtin_add_overflow(json_integer_value(json_object_get(object, key)), add, &sum))
		sum = INT64_MAX;
	json_object_set_new(object, key, json_integer(sum));
	return sum;
}
