/*
 * driver FOLDER [FLAG]...: the outputs without the daemon. Writes each JSON line of standard input
 * as an event. Its status is FOLDER/status.json, and it is ready while FOLDER/ready exists. An
 * empty line makes it print the outputs' status and the most time that the event loop was held up.
 */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/outputs.h"

#define BEAT_MS 20

static struct outputs *outputs;
static int64_t last_beat_ns, longest_gap_ns;

static json_t *on_status(void *context __attribute__((unused)))
{
	return json_read("status.json");
}

static bool on_ready(void *context __attribute__((unused)), struct error *why_not)
{
	return access("ready", F_OK) == 0 || !error_set(why_not, -EIO, "the probe was not denied");
}

static void report(void)
{
	cleanup_json json_t *status = outputs_status(outputs);
	json_t *warnings = json_array();

	outputs_warnings(outputs, warnings);
	json_object_set_new(status, "warnings", warnings);
	json_count(status, "unwritten", outputs_unwritten(outputs));
	json_count(status, "longest_gap_ms", longest_gap_ns / 1000000);
	json_dumpf(status, stdout, 0);
	putchar('\n');
	fflush(stdout);
}

static void on_input(struct bufferevent *stream, void *context __attribute__((unused)))
{
	char *line;
	size_t len;

	while ((line = evbuffer_readln(bufferevent_get_input(stream), &len, EVBUFFER_EOL_LF))) {
		cleanup_json json_t *event = json_loadb(line, len, 0, NULL);

		if (event)
			outputs_write(outputs, event, &len);
		else
			report();
		free(line);
	}
}

static void on_end(struct bufferevent *stream __attribute__((unused)),
		   short what __attribute__((unused)), void *base)
{
	event_base_loopbreak(base);
}

static void on_beat(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *context __attribute__((unused)))
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (now / NS_PER_S != last_beat_ns / NS_PER_S)
		outputs_tick(outputs);
	if (last_beat_ns)
		longest_gap_ns = MAX(longest_gap_ns, now - last_beat_ns);
	last_beat_ns = now;
}

static void run(struct event_base *base)
{
	struct bufferevent *input = bufferevent_socket_new(base, STDIN_FILENO, 0);
	struct event *beat = event_new(base, -1, EV_PERSIST, on_beat, NULL);

	evutil_make_socket_nonblocking(STDIN_FILENO);
	bufferevent_setcb(input, on_input, NULL, on_end, base);
	bufferevent_enable(input, EV_READ);
	event_add(beat, &(struct timeval){ .tv_usec = BEAT_MS * 1000L });
	event_base_dispatch(base);
	event_free(beat);
	bufferevent_free(input);
}

int main(int argc, char **argv)
{
	struct output_options options = {};
	struct event_base *base;
	struct error error;
	int r = 0, flag;

	if (argc < 2 || chdir(argv[1]) < 0)
		return 2;
	signal(SIGPIPE, SIG_IGN);
	base = event_base_new();
	while (r == 0 && (flag = getopt_long(argc - 1, argv + 1, "", output_flags, NULL)) != -1)
		r = output_options_set(&options, flag, optarg, &error);
	if (r == 0)
		r = outputs_new(base, &options, "gpu-node-1", &outputs, &error)
			    ?: outputs_open(outputs, on_status, on_ready, NULL, &error);
	if (r == 0)
		run(base);
	else
		log_line("%s", error.text);
	outputs_free(outputs);
	event_base_free(base);
	return r < 0;
}
