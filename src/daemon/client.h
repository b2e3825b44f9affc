/* The command line's end of the control socket: a JSON line each way, then perhaps a stream. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/json.h"

#define RUN_DIR "/run/gpuguard"
#define CONTROL_SOCKET RUN_DIR "/control"

/*
 * Sends {"command": command} and returns the reply. Fails with -ECONNREFUSED if no daemon is
 * running, and with -EREMOTE if the daemon answers with an error.
 */
int client_request(const char *command, json_t **ret_reply, struct error *error);

/* The same with arguments, which it takes. */
int client_request_with(const char *command, json_t *arguments, json_t **ret_reply,
			struct error *error);

/*
 * Opens a stream of event lines: the recent ones, then, if follow is set, each new one. If the
 * reader falls behind, a line {"skipped": N} stands for the events that it missed.
 */
int client_open_events(int follow, FILE **ret_stream, struct error *error);
