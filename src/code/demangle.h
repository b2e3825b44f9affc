/* libiberty's C++ demangler, held to bounds on stack, output and time. */
#pragma once

#define DEMANGLE_TEXT (1 << 16)

/* Returns -EINVAL if it is no C++ name, -E2BIG past the stack or the output, -ETIME past the time.
 */
int demangle(const char *name, char text[static DEMANGLE_TEXT]);
