#include "attest/seal/progress.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/size.h"

#define REDRAW_NS (NS_PER_S / 10)
#define ERASE "\033[K"

static void draw(struct progress *progress, int64_t now)
{
	static const char full[] = "####################";
	const double seconds = (double)(now - progress->started) / NS_PER_S;
	const double rate = seconds > 0 ? progress->done / seconds : 0;
	const uint64_t left =
		progress->total > progress->done ? progress->total - progress->done : 0;
	char done[SIZE_TEXT], total[SIZE_TEXT], speed[SIZE_TEXT], line[160];
	struct winsize window = {};
	int len;

	size_format(progress->done, done);
	if (progress->total) {
		const double part = 1 - (double)left / progress->total;

		len = snprintf(line, sizeof(line), "%s [%-20.*s] %3d%%  %s of %s", progress->verb,
			       (int)(part * 20), full, (int)(part * 100), done,
			       size_format(progress->total, total));
	} else {
		len = snprintf(line, sizeof(line), "%s %s", progress->verb, done);
	}
	if (rate >= 1)
		len += snprintf(line + len, sizeof(line) - len, "  %s/s", size_format(rate, speed));
	if (rate >= 1 && left)
		snprintf(line + len, sizeof(line) - len, "  %.0f s", left / rate);
	/* A line that wraps cannot be drawn over. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, "\r%.*s" ERASE, (window.ws_col ?: 80) - 1, line);
	progress->drawn = now;
}

void progress_start(struct progress *progress, const char *verb, uint64_t total)
{
	const bool shown = isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;

	*progress = (struct progress){ .verb = shown ? verb : NULL,
				       .total = total,
				       .started = clock_ns(CLOCK_MONOTONIC) };
	if (shown)
		draw(progress, progress->started);
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	const int64_t now = progress->verb ? clock_ns(CLOCK_MONOTONIC) : 0;

	progress->done += bytes;
	if (progress->verb && now - progress->drawn >= REDRAW_NS)
		draw(progress, now);
}

void progress_end(struct progress *progress)
{
	if (progress->verb)
		fputs("\r" ERASE, stderr);
	progress->verb = NULL;
}
