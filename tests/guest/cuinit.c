/* Prints what the real libcuda's cuInit returns. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>

int main(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	int (*init)(unsigned int) = library ? dlsym(library, "cuInit") : NULL;

	if (!init)
		errx(1, "%s", dlerror());
	printf("%d\n", init(0));
	return 0;
}
