#include <arpa/inet.h>

#include "try.h"

ACTION(listen, 2, "ADDRESS PORT")
{
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(number(args[1])) };
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = v6.sin6_port };
	int is_v6 = inet_pton(AF_INET6, args[0], &v6.sin6_addr);
	int fd = (int)must(socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0), "socket");

	must(is_v6 ?: inet_pton(AF_INET, args[0], &v4.sin_addr) - 1, args[0]);
	return result_of(is_v6 ? bind(fd, (void *)&v6, sizeof(v6))
			       : bind(fd, (void *)&v4, sizeof(v4)))
		       ?: result_of(listen(fd, 1));
}
