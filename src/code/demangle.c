#include "code/demangle.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/time.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define NAME_LENGTH_MAX 8192
#define SCOPE_PRODUCT_MAX 32768
#define TIME_MAX_US 250000

struct output {
	char *text;
	size_t len;
};

/* The callback form allocates nothing and holds no lock, so it is safe to jump out of. */
static sigjmp_buf escape;
static volatile sig_atomic_t running;

/* Substitutions let a short name double its output, or a silent search for a pack, many times. */
static void on_output(const char *piece, size_t len, void *context)
{
	struct output *output = context;

	if (len >= DEMANGLE_TEXT - output->len)
		siglongjmp(escape, E2BIG);
	memcpy(output->text + output->len, piece, len);
	output->len += len;
	output->text[output->len] = '\0';
}

static void on_timer(int number)
{
	(void)number;
	if (running)
		siglongjmp(escape, ETIME);
}

/*
 * libiberty's own guard refuses names over 1,024 bytes, as CUTLASS's often are. Its stack grows
 * with the length, and by up to 64 bytes for each pair of a template (I) and a reference (R, O).
 */
static bool fits_stack(const char *name)
{
	size_t len = 0, templates = 0, references = 0;

	for (; name[len] && len <= NAME_LENGTH_MAX; len++) {
		templates += name[len] == 'I';
		references += name[len] == 'R' || name[len] == 'O';
	}
	return len <= NAME_LENGTH_MAX && templates * references <= SCOPE_PRODUCT_MAX;
}

static int run(const char *name, struct output *output)
{
	const int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

	switch (sigsetjmp(escape, 1)) {
	case 0:
		running = true;
		return cplus_demangle_v3_callback(name, options, on_output, output) ? 0 : -EINVAL;
	case E2BIG:
		return -E2BIG;
	default:
		return -ETIME;
	}
}

int demangle(const char *name, char text[static DEMANGLE_TEXT])
{
	const struct itimerval limit = { .it_value.tv_usec = TIME_MAX_US }, off = {};
	struct sigaction action = { .sa_handler = on_timer }, previous;
	struct output output = { .text = text };
	int r;

	if (strncmp(name, "_Z", 2) != 0)
		return -EINVAL;
	if (!fits_stack(name))
		return -E2BIG;
	if (sigaction(SIGVTALRM, &action, &previous) < 0)
		return -errno;
	text[0] = '\0';
	r = setitimer(ITIMER_VIRTUAL, &limit, NULL) < 0 ? -errno : run(name, &output);
	running = false;
	setitimer(ITIMER_VIRTUAL, &off, NULL);
	sigaction(SIGVTALRM, &previous, NULL);
	return r;
}
