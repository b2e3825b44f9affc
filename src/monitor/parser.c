#include "monitor/parser.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "abi/state.h"
#include "base/host.h"
#include "base/text.h"
#include "code/code.h"

#define WORKERS 2
#define TIMEOUT_S 60
#define TENANT_JOBS_MAX 8192

struct job {
	TAILQ_ENTRY(job) list;
	struct parser_job what;
};

struct worker {
	struct parser *parser;
	struct job *job; /* NULL while idle */
	pid_t pid;
	struct event *pipe;
	struct evbuffer *answer;
};

struct parser {
	struct event_base *base;
	TAILQ_HEAD(, job) waiting;
	struct worker workers[WORKERS];
	size_t count, count_max;
	uint16_t counts[ROSTER_SLOTS];
	uint64_t turn, turns[ROSTER_SLOTS]; /* when each tenant was last served */
	json_t *ended;                      /* pids */
};

static void job_finish(struct parser *parser, struct job *job, const json_t *result,
		       const char *cause)
{
	parser->count--;
	parser->counts[job->what.tenant]--;
	closep(&job->what.fd);
	job->what.done(job->what.context, result, cause);
	free(job);
}

/* It is reaped later, since a tenant's file system can hold it up. */
static struct job *worker_stop(struct worker *worker)
{
	close(event_get_fd(worker->pipe));
	event_free(TAKE_PTR(worker->pipe));
	kill(worker->pid, SIGKILL);
	json_array_append_new(worker->parser->ended, json_integer(worker->pid));
	evbuffer_drain(worker->answer, SIZE_MAX);
	return TAKE_PTR(worker->job);
}

static void workers_fill(struct parser *parser);

static void on_answer(int fd, short what, void *context)
{
	struct worker *worker = context;
	size_t len = evbuffer_get_length(worker->answer);
	cleanup_json json_t *answer = NULL;
	cleanup_free char *cause = NULL;
	const char *text;

	if ((what & EV_READ) && len < 2 * CODE_RESULT_MAX &&
	    evbuffer_read(worker->answer, fd, -1) > 0)
		return;
	answer = json_loadb((char *)evbuffer_pullup(worker->answer, -1) ?: "", len, 0, NULL);
	text = answer              ? json_text_at(answer, "error")
	       : what & EV_TIMEOUT ? "parsing it took too long"
				   : "its parser ended without an answer";
	cause = text_neutralise(text, MIN(strlen(text), 256));
	job_finish(worker->parser, worker_stop(worker), json_object_get(answer, "result"),
		   cause ?: "");
	workers_fill(worker->parser);
}

/* It is a new image of this program, since a fork would have the kernel's tables mapped. */
static pid_t program_spawn(int input, int output, char *const *arguments)
{
	/* NOLINTBEGIN(*.Vfork, *.vfork, bugprone-unsafe-functions) */
	pid_t pid = vfork();

	if (pid != 0)
		return pid < 0 ? -errno : pid;
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    host_leave() == 0 && close_range(STDERR_FILENO, ~0U, 0) == 0)
		execve("/proc/self/exe", arguments, (char *[]){ NULL });
	_exit(EXIT_FAILURE);
	/* NOLINTEND(*.Vfork, *.vfork, bugprone-unsafe-functions) */
}

static int worker_spawn(struct worker *worker, const struct parser_job *job)
{
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	char offset[24], *const arguments[] = { "gpuguard", PARSER_COMMAND, offset, NULL };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	cleanup_close int reading = ends[0], writing = ends[1];

	snprintf(offset, sizeof(offset), "%" PRIu64, job->offset);
	worker->pid = program_spawn(job->fd, writing, arguments);
	if (worker->pid < 0)
		return worker->pid;

	worker->pipe =
		event_new(worker->parser->base, reading, EV_READ | EV_PERSIST, on_answer, worker);
	if (!worker->pipe)
		return -ENOMEM;
	TAKE_FD(reading);
	event_add(worker->pipe, &timeout);
	return 0;
}

static bool tenant_has_worker(const struct parser *parser, uint32_t tenant)
{
	for (int i = 0; i < WORKERS; i++)
		if (parser->workers[i].job && parser->workers[i].job->what.tenant == tenant)
			return true;
	return false;
}

/* The first job of the tenant that has waited longest. A tenant has one worker at a time. */
static struct job *job_take(struct parser *parser)
{
	struct job *job, *best = NULL;

	TAILQ_FOREACH(job, &parser->waiting, list)
	if ((!best || parser->turns[job->what.tenant] < parser->turns[best->what.tenant]) &&
	    !tenant_has_worker(parser, job->what.tenant))
		best = job;
	if (!best)
		return NULL;
	TAILQ_REMOVE(&parser->waiting, best, list);
	parser->turns[best->what.tenant] = ++parser->turn;
	return best;
}

void parser_reap(struct parser *parser)
{
	for (size_t i = json_array_size(parser->ended); i-- > 0;)
		if (waitpid((pid_t)json_integer_value(json_array_get(parser->ended, i)), NULL,
			    WNOHANG))
			json_array_remove(parser->ended, i);
}

static void workers_fill(struct parser *parser)
{
	parser_reap(parser);
	for (struct worker *worker = parser->workers; worker < parser->workers + WORKERS;
	     worker++) {
		for (struct job *job; !worker->job && (job = job_take(parser));) {
			int r = worker_spawn(worker, &job->what);

			if (r < 0)
				job_finish(parser, job, NULL, strerror(-r));
			else
				worker->job = job;
		}
	}
}

void parser_submit(struct parser *parser, struct parser_job what)
{
	size_t held = parser->counts[what.tenant];
	struct job *job = held < TENANT_JOBS_MAX && held < parser->count_max - parser->count
				  ? malloc(sizeof(*job))
				  : NULL;

	if (!job) {
		closep(&what.fd);
		what.done(what.context, NULL, "too much of the tenant's code waits to be parsed");
		return;
	}
	job->what = what;
	parser->count++;
	parser->counts[what.tenant]++;
	if (what.is_urgent)
		TAILQ_INSERT_HEAD(&parser->waiting, job, list);
	else
		TAILQ_INSERT_TAIL(&parser->waiting, job, list);
	workers_fill(parser);
}

size_t parser_backlog(const struct parser *parser)
{
	return parser->count;
}

struct parser *parser_new(struct event_base *base)
{
	struct parser *parser = calloc(1, sizeof(*parser));
	struct rlimit files = {};

	if (!parser)
		return NULL;
	parser->base = base;
	parser->ended = json_array();
	getrlimit(RLIMIT_NOFILE, &files);
	parser->count_max = files.rlim_cur / 2;
	TAILQ_INIT(&parser->waiting);
	for (int i = 0; i < WORKERS; i++)
		parser->workers[i] = (struct worker){ parser, .answer = evbuffer_new() };
	return parser;
}

void parser_free(struct parser *parser)
{
	if (!parser)
		return;
	for (struct worker *worker = parser->workers; worker < parser->workers + WORKERS;
	     worker++) {
		if (worker->job)
			job_finish(parser, worker_stop(worker), NULL, NULL);
		evbuffer_free(worker->answer);
	}
	for (struct job *job; (job = job_take(parser));)
		job_finish(parser, job, NULL, NULL);
	json_decref(parser->ended);
	free(parser);
}
