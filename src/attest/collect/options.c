#include "attest/collect/collect.h"
#include "base/duration.h"
#include "cli/frame.h"

#define TIMEOUT_MIN_S 0.001
#define TIMEOUT_MAX_S 3600

bool collect_option(struct collect_options *options, const char *command, int option,
		    const char *value)
{
	switch (option) {
	case COLLECT_OPTION_TSM:
		options->tsm = value;
		return true;
	case COLLECT_OPTION_TPM:
		options->tpm = value;
		return true;
	case COLLECT_OPTION_GUARD_LOG:
		options->guard_log = value;
		return true;
	case COLLECT_OPTION_NO_GPUS:
		options->no_gpus = true;
		return true;
	case COLLECT_OPTION_BROKER:
		options->broker = value;
		return true;
	case COLLECT_OPTION_CA:
		options->ca = value;
		return true;
	case COLLECT_OPTION_TIMEOUT:
		if (duration_parse(value, &options->timeout_s) == 0 &&
		    options->timeout_s >= TIMEOUT_MIN_S && options->timeout_s <= TIMEOUT_MAX_S)
			return true;
		cli_usage_error(command, "--timeout takes a time from 1ms to 1h, such as 30s");
		return false;
	default:
		return false;
	}
}
