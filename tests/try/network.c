#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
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

static struct sockaddr_in loopback_at(const char *port)
{
	return (struct sockaddr_in){ AF_INET, htons(number(port)), { htonl(INADDR_LOOPBACK) }, {} };
}

static void time_write(int fd)
{
	char text[24];
	int len =
		snprintf(text, sizeof(text), "%lld\n", (long long)clock_ns(CLOCK_REALTIME) / 1000);

	must(pwrite(fd, text, len, 0), "pwrite");
}

/* Keeps the time of the last byte, in microseconds, in the file. */
ACTION(hear, 2, "PORT FILE")
{
	const struct sockaddr_in address = loopback_at(args[0]);
	int server = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket"), file, peer;
	char bytes[4096];

	must(bind(server, (void *)&address, sizeof(address)) ?: listen(server, 1), "listen");
	file = (int)must(creat(args[1], 0644), args[1]);
	peer = (int)must(accept(server, NULL, NULL), "accept");
	while (read(peer, bytes, sizeof(bytes)) > 0)
		time_write(file);
	return 0;
}

/* Sends without end. Once FILE exists, writes the time there and tries to open PATH, one time. */
ACTION(chatter, 3, "PORT FILE PATH")
{
	const struct sockaddr_in address = loopback_at(args[0]);
	int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket"), file = -1;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	must(connect(fd, (void *)&address, sizeof(address)), "connect");
	for (;; usleep(10000)) {
		if (file < 0 && (file = open(args[1], O_WRONLY)) >= 0) {
			time_write(file);
			open(args[2], O_RDONLY);
		}
		if (send(fd, ".", 1, MSG_DONTWAIT) < 0 && errno != EAGAIN)
			return -errno;
	}
}

ACTION(datagram, 1, "PORT")
{
	const struct sockaddr_in address = loopback_at(args[0]);

	return result_of(sendto(socket(AF_INET, SOCK_DGRAM, 0), ".", 1, 0, (void *)&address,
				sizeof(address)));
}

ACTION(packet_socket, 0, "")
{
	return result_of(socket(AF_PACKET, SOCK_RAW, 0));
}
