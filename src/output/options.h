/* Where events go, as the flags of `gpuguard run` say. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "base/error.h"

enum output_format {
	OUTPUT_JSON,
	OUTPUT_OCSF,
};

/* All zeros is the default: events on standard output, and nothing else. Strings are borrowed. */
struct output_options {
	const char *events_path;
	uint64_t events_max_size; /* 0 for the default; UINT64_MAX for no rotation */
	unsigned int events_keep; /* 0 for the default */
	enum output_format events_format;

	const char *syslog, *syslog_ca;
	enum output_format syslog_format;

	const char *webhook, *webhook_ca, *webhook_token_file;
	enum output_format webhook_format;
	const char *spool;   /* NULL for the default */
	uint64_t spool_size; /* 0 for the default */

	const char *listen;
};

#define OUTPUT_FLAG_FIRST 0x100
#define OUTPUT_FLAG_COUNT 14

/* For getopt_long(). The values count from OUTPUT_FLAG_FIRST. */
extern const struct option output_flags[OUTPUT_FLAG_COUNT + 1];

/* Returns -EINVAL for a bad value, and -ENOENT for a flag that is not one of output_flags. */
int output_options_set(struct output_options *options, int flag, const char *value,
		       struct error *error);

/* After the last flag: refuses those that make no sense together. outputs_new() does so too. */
int output_options_check(const struct output_options *options, struct error *error);

/* Rewrites the paths of CA, certificate and token files, and no others. */
void output_options_map_credentials(struct output_options *options,
				    const char *(*map)(const char *));

/* The spool's folder, which tenants must not reach; NULL without a webhook. */
const char *output_options_spool(const struct output_options *options);
