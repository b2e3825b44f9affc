#include "event/quota.h"

struct quota quota_of(const struct event_record *record, const struct gpu_label *gpu)
{
	struct quota quota = {
		.memory = bucket_memory(record->arg[0]),
		.gpu = gpu,
		.requested = record->arg[1],
		.used = record->arg[2],
		.limit = record->arg[3],
		.percent = -1,
	};

	if (gpu && gpu->memory)
		quota.percent = quota.limit >= gpu->memory
					? 100
					: (int)((unsigned __int128)quota.limit * 100 / gpu->memory);
	return quota;
}
