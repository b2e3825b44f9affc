#include "daemon/client.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

/* A reload searches every private folder, which can take minutes on a slow disk. */
#define STATUS_TIMEOUT_S 15
#define COMMAND_TIMEOUT_S 600

static int socket_set_timeout(int fd, int seconds)
{
	const struct timeval timeout = { .tv_sec = seconds };

	return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout))
		       ?: setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

static int client_connect(int timeout, FILE **ret, struct error *error)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_SOCKET };
	cleanup_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && socket_set_timeout(fd, timeout) == 0 &&
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    (*ret = fdopen(fd, "r"))) {
		TAKE_FD(fd);
		return 0;
	}
	if (errno == ENOENT || errno == ECONNREFUSED)
		return error_set(error, -ECONNREFUSED, "the daemon is not running");
	return error_set(error, -errno, "cannot reach the daemon: %m%s",
			 errno == EACCES  ? "; run as root"
			 : errno == EPERM ? "; tenants may not use it"
					  : "");
}

static int client_exchange(const char *command, json_t *arguments, FILE **ret_stream,
			   json_t **ret_reply, struct error *error)
{
	int timeout = strcmp(command, "status") == 0 ? STATUS_TIMEOUT_S : COMMAND_TIMEOUT_S;
	cleanup_fclose FILE *stream = NULL;
	cleanup_json json_t *reply = NULL;
	cleanup_free char *line = NULL;
	const char *refusal;
	cleanup_json json_t *fields = arguments ?: json_object();
	cleanup_free char *request = NULL;
	size_t size = 0;
	int r = client_connect(timeout, &stream, error);

	if (r < 0)
		return r;
	json_object_set_new(fields, "command", json_string(command));
	request = json_dumps(fields, JSON_COMPACT);
	errno = 0;
	if (!request || send(fileno(stream), request, strlen(request), MSG_NOSIGNAL) < 0 ||
	    send(fileno(stream), "\n", 1, MSG_NOSIGNAL) < 0 || getline(&line, &size, stream) < 0)
		return errno == EAGAIN ? error_set(error, -ETIMEDOUT,
						   "the daemon did not answer within %d s", timeout)
				       : error_set(error, -ECONNRESET, "the daemon went away");

	reply = json_loads(line, 0, NULL);
	if (!json_is_object(reply))
		return error_set(error, -EBADMSG, "the daemon's answer is not a JSON object");
	refusal = json_string_value(json_object_get(reply, "error"));
	if (refusal)
		return error_set(error, -EREMOTE, "%s", refusal);
	*ret_stream = TAKE_PTR(stream);
	*ret_reply = TAKE_PTR(reply);
	return 0;
}

int client_request(const char *command, json_t **ret_reply, struct error *error)
{
	return client_request_with(command, NULL, ret_reply, error);
}

int client_request_with(const char *command, json_t *arguments, json_t **ret_reply,
			struct error *error)
{
	cleanup_fclose FILE *stream = NULL;

	return client_exchange(command, arguments, &stream, ret_reply, error);
}

int client_open_events(int follow, FILE **ret_stream, struct error *error)
{
	cleanup_json json_t *reply = NULL;
	int r = client_exchange("events", json_pack("{sb}", "follow", follow), ret_stream, &reply,
				error);

	if (r == 0)
		socket_set_timeout(fileno(*ret_stream), 0);
	return r;
}
