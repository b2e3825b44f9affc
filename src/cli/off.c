#include "base/clock.h"
#include "cli/cli.h"
#include "daemon/client.h"
#include "daemon/lock.h"
#include "kernel/pins.h"

#define STOP_TIMEOUT_S 120

/* A daemon that is still starting holds the lock and does not answer yet, so keep asking. */
static int daemon_stop(struct error *error)
{
	int64_t deadline = deadline_after(STOP_TIMEOUT_S);
	int lock;

	while ((lock = lock_take(0, error)) == -EBUSY) {
		cleanup_json json_t *reply = NULL;
		int r = client_request("stop", &reply, error);

		if (r < 0 && r != -ECONNREFUSED && r != -ECONNRESET)
			return r;
		if (!deadline_nap(deadline))
			return error_set(error, -EBUSY, "the daemon did not stop within %d s",
					 STOP_TIMEOUT_S);
	}
	return lock;
}

int cli_off(int argc, char **argv)
{
	cleanup_close int lock = -EBADF;
	struct error error;
	uint64_t unread;

	if (argc > 1)
		return cli_usage_error(argv[0], "unexpected argument %s", argv[1]);

	lock = daemon_stop(&error);
	if (lock < 0)
		return cli_fail(&error);
	unread = pins_count_unread();
	if (pins_remove(&error) < 0)
		return cli_fail(&error);
	if (unread)
		log_line("discarded %llu violations that no daemon had reported",
			 (unsigned long long)unread);
	puts("gpuguard is off: nothing is enforced and nothing is pinned.");
	return EXIT_YES;
}
