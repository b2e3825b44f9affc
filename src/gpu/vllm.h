/* Where a vLLM server publishes its KV events, which hold the prompts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define VLLM_PORTS_MAX 128

/*
 * The TCP ports that a command line's --kv-events-config asks for, one for each data-parallel rank.
 * The arguments are as in /proc/PID/cmdline, with a NUL at arguments[len]. Returns how many.
 */
size_t vllm_event_ports(const char *arguments, size_t len, uint16_t ports[static VLLM_PORTS_MAX]);
