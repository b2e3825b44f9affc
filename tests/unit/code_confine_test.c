/* Each attempt is made in a child, confined and not. This process never parses, or it would warm
 * the libraries for them. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "code_support.h"

static int image_fd, library_fd;

/* The attempt returns an errno. The child stays for inspect(), if there is one. */
static int run_child(bool confined, int (*attempt)(void), void (*inspect)(pid_t child))
{
	int answer[2], leave[2], result = -1;
	struct error error;

	assert_int_equal(pipe(answer) | pipe(leave), 0);
	pid_t child = fork();
	if (child == 0) {
		close(leave[1]);
		if (!confined || code_confine(&error) == 0)
			result = attempt();
		if (write(answer[1], &result, sizeof(result)) > 0)
			(void)!read(leave[0], &result, 1);
		/* Past the sanitizers' hooks, which need more than the filter allows. */
		syscall(SYS_exit_group, 0);
	}
	close(answer[1]);
	close(leave[0]);
	assert_int_equal(read(answer[0], &result, sizeof(result)), sizeof(result));
	if (inspect)
		inspect(child);
	close(answer[0]);
	close(leave[1]);
	waitpid(child, NULL, 0);
	return result;
}

static int try_open(void)
{
	return open("/dev/null", O_RDONLY) < 0 ? errno : 0;
}

static int try_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? errno : 0;
}

static int try_exec(void)
{
	execl("", "", NULL);
	return errno == ENOENT ? 0 : errno;
}

static int try_signal(void)
{
	return kill(0, 0) < 0 ? errno : 0;
}

static int try_map(size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	return mmap(NULL, size, protection, flags, -1, 0) == MAP_FAILED ? errno : 0;
}

static int try_map_code(void)
{
	return try_map(4096, PROT_READ | PROT_EXEC);
}

static int try_map_too_much(void)
{
	return try_map(2 * CODE_MEMORY_MAX, PROT_READ);
}

static int try_parse(void)
{
	json_t *image, *exports;
	struct error error;
	int r = code_read_image(image_fd, 0, &image, &error)
			?: code_read_exports(library_fd, &exports, &error);

	if (r < 0)
		return -r;
	return *json_text_at(json_array_get(json_object_get(image, "kernels"), 0), "demangled")
		       ? 0
		       : EINVAL;
}

static void refuses_what_a_parser_does_not_need(void **state)
{
	(void)state;
	int (*const attempts[])(void) = { try_open, try_socket, try_exec, try_signal,
					  try_map_code };

	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
		assert_int_equal(run_child(false, attempts[i], NULL), 0);
		assert_int_equal(run_child(true, attempts[i], NULL), EPERM);
	}
	assert_int_equal(run_child(false, try_map_too_much, NULL), 0);
	assert_int_equal(run_child(true, try_map_too_much, NULL), ENOMEM);
}

static void expect_unprivileged(pid_t child)
{
	char path[64], text[8192];

	snprintf(path, sizeof(path), "/proc/%d/status", child);
	assert_int_equal(file_read_at(AT_FDCWD, path, text, sizeof(text)), 0);
	assert_non_null(strstr(text, "CapPrm:\t0000000000000000\n"));
	assert_non_null(strstr(text, "NoNewPrivs:\t1\n"));
	assert_non_null(strstr(text, "Seccomp:\t2\n"));
	if (getuid() == 0) {
		assert_non_null(strstr(text, "Uid:\t65534\t65534\t65534\t65534\n"));
		assert_non_null(strstr(text, "Gid:\t65534\t65534\t65534\t65534\n"));
		assert_non_null(strstr(text, "Groups:\t \n"));
	}
	snprintf(path, sizeof(path), "/proc/%d/limits", child);
	assert_int_equal(file_read_at(AT_FDCWD, path, text, sizeof(text)), 0);
	assert_non_null(strstr(text, "Max cpu time              120 "));
}

static void parses_without_privilege(void **state)
{
	(void)state;
	image_fd = open("tests/code/zstd.fatbin", O_RDONLY);
	library_fd = open("tests/code/host.so", O_RDONLY);
	assert_int_equal(run_child(true, try_parse, expect_unprivileged), 0);
	close(image_fd);
	close(library_fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_what_a_parser_does_not_need),
		cmocka_unit_test(parses_without_privilege),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
