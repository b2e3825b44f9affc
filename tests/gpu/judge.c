/*
 * judge DRIVER GROUPS <TRACE: what the guard would make of a trace from recorder.c, by its decoders
 * and its table. DRIVER is as in "580.178.04". Prints each finding, and fails if there is one.
 */
#include <string.h>

#include "base/cleanup.h"
#include "gpu/commands.h"
#include "gpu/decode.h"

/* As in fuzz.bpf.c, but as if every failure were a malformed call, and all came at once. */
#define BURST_SCORE 256
#define FAILURE_SCORE 4
#define PROT_EXEC 4

static unsigned int version, groups;
static int findings;

/* Device memory by client and handle. Only a direct free is followed. */
static struct request held[4096];
static size_t held_count;

static void unhex(const char *text, void *block, size_t size)
{
	memset(block, 0, size);
	for (size_t i = 0; i < size && text[2 * i] && text[2 * i + 1]; i++)
		((uint8_t *)block)[i] =
			strtoul((char[3]){ text[2 * i], text[2 * i + 1] }, NULL, 16);
}

static void command_judge(enum gpu_kind kind, uint32_t number)
{
	const struct gpu_command *command = gpu_command_find(kind, number);

	if ((command ? command->groups : gpu_unlisted_groups(kind, number)) & groups)
		return;
	printf("refused: %s %#x %s\n", gpu_kind_name(kind), number, command ? command->name : "");
	findings++;
}

static void memory_follow(const struct request *request)
{
	if (request->op == REQUEST_MEMORY && request->memory == MEMORY_DEVICE &&
	    held_count < ARRAY_SIZE(held))
		held[held_count++] = *request;
	for (size_t i = 0; request->op == REQUEST_FREE && i < held_count; i++)
		if (held[i].client == request->client && held[i].handle == request->handle)
			held[i] = held[--held_count];
}

static void memory_compare(const char *nvml)
{
	unsigned long long total = 0;

	for (size_t i = 0; i < held_count; i++)
		total += held[i].size;
	printf("allocated %llu bytes, NVML %s\n", total, nvml);
}

/* Returns a key for its failure, or 0. */
static uint64_t call_judge(char *const *fields)
{
	enum gpu_kind kind = strstr(fields[2], "uvm") ? GPU_KIND_UVM : GPU_KIND_ESCAPE;
	uint32_t word = strtoul(fields[3], NULL, 0), status;
	union request_nested nested;
	union request_outer outer;
	struct request request;

	unhex(fields[4], &outer, sizeof(outer));
	request_decode(&request, kind, word, &outer, version, 0, false);
	command_judge(kind, request_number(kind, word));
	if (request.kind != kind)
		command_judge(request.kind, request.number);
	if (request.undecodable || request.is_dma) {
		printf("%s: %s %#x\n", request.is_dma ? "gpu.dma" : "unreadable",
		       gpu_kind_name(request.kind), request.number);
		findings++;
	}
	unhex(fields[7], &outer, sizeof(outer));
	status = request.status_offset ? WORD(&outer, request.status_offset) : 0;
	unhex(fields[8], &nested, sizeof(nested));
	request_decode(&request, kind, word, &outer, version, 0, true);
	if (request.nested_size)
		request_decode_nested(&request, &nested, true);
	if (!status && strcmp(fields[6], "0") == 0)
		memory_follow(&request);
	return status ? (uint64_t)request.number << 32 | status << 8 | request.kind : 0;
}

int main(int argc, char **argv)
{
	uint64_t failures[BURST_SCORE / FAILURE_SCORE], failure;
	cleanup_free char *line = NULL;
	size_t size, calls = 0, count = 0;

	if (argc != 3 || strlen(argv[1]) < 6)
		return 2;
	version = nvidia_version(argv[1]);
	for (unsigned int group = 0; group < GPU_GROUP_COUNT; group++)
		groups |= strstr(argv[2], gpu_group_name(group)) ? GPU_GROUP_BIT(group) : 0;

	while (getline(&line, &size, stdin) > 0) {
		char *fields[9], *rest = line;
		size_t seen = 0;

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&rest, " \n") ?: "";
		if (strcmp(fields[0], "mmap") == 0 && (strtoul(fields[3], NULL, 10) & PROT_EXEC))
			findings += printf("gpu.mmap: %s\n", fields[2]) > 0;
		if (strcmp(fields[0], "nvml") == 0)
			memory_compare(fields[1]);
		if (strcmp(fields[0], "ioctl") != 0)
			continue;
		calls++;
		failure = call_judge(fields);
		while (seen < count && failures[seen] != failure)
			seen++;
		if (failure && seen == count && count < ARRAY_SIZE(failures))
			failures[count++] = failure;
	}
	printf("%zu calls, with a gpu.fuzz score of at most %zu\n", calls, count * FAILURE_SCORE);
	return !calls || findings || count == ARRAY_SIZE(failures) ? 1 : 0;
}
