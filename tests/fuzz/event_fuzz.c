/* Any bytes, taken as a kernel record, make a sound event. */
#include <sys/param.h>

#include "../unit/event_check.h"
#include "event/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct event_record record;

	/* The input repeats, so that a short one reaches the last fields too. */
	memset(&record, 0, sizeof(record));
	for (size_t at = 0; size > 0 && at < sizeof(record); at += size)
		memcpy((char *)&record + at, data, MIN(size, sizeof(record) - at));

	const struct event_context context = {
		.time = { (time_t)record.boot_ns, record.syscall },
		.count = record.cgroup_id,
		.tenant = record.container,
		.other_tenant = record.sequence ? record.exe : NULL,
	};
	cleanup_json json_t *event = event_from_record(&record, &context);

	if (!event_is_sound(event))
		abort();
	return 0;
}
