#include "gpu/vllm.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "abi/sighting.h"

/* What follows the option's name, or NULL. vLLM takes "_" for "-". */
static const char *option_rest(const char *argument, const char *name)
{
	for (; *name; argument++, name++)
		if (*argument != *name && (*argument != '_' || *name != '-'))
			return NULL;
	return strchr("=.", *argument) ? argument : NULL;
}

/* The value is JSON or, in the form --option.key, one of its members. */
static const char *option_value(const char *rest, const char *end)
{
	rest += strcspn(rest, "=");
	return rest + (rest < end);
}

static size_t endpoints_add(const char *text, uint16_t *ports, size_t count)
{
	while (count < VLLM_PORTS_MAX && (text = strstr(text, "tcp://"))) {
		size_t len = strcspn(text, "\"' ,}");
		unsigned long port = strtoul((char *)memrchr(text, ':', len) + 1, NULL, 10);

		if (port && port <= UINT16_MAX)
			ports[count++] = port;
		text += len;
	}
	return count;
}

size_t vllm_event_ports(const char *arguments, size_t len, uint16_t ports[static VLLM_PORTS_MAX])
{
	const char *end = arguments + len;
	unsigned long ranks = 1;
	size_t count = 0, endpoints;
	bool publishes = false;

	for (const char *at = arguments; at < end; at += strlen(at) + 1) {
		const char *config = option_rest(at, "--kv-events-config");
		const char *size =
			option_rest(at, "--data-parallel-size") ?: option_rest(at, "-dp");

		publishes |= !!config;
		if (config)
			count = endpoints_add(option_value(config, end), ports, count);
		if (size)
			ranks = strtoul(option_value(size, end), NULL, 10);
	}
	if (publishes && !count)
		ports[count++] = KV_EVENTS_PORT;

	endpoints = count;
	for (unsigned long rank = 1; endpoints && rank < ranks && rank < VLLM_PORTS_MAX; rank++)
		for (size_t i = 0; i < endpoints && count < VLLM_PORTS_MAX; i++)
			if (ports[i] + rank <= UINT16_MAX)
				ports[count++] = ports[i] + rank;
	return count;
}
