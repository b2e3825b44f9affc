/* A library whose loading leaves a harmless marker file. */
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void mark(void)
{
	close(creat("/srv/host/marker", 0644));
}
