/* Steps that open, pass and map descriptors. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "rm.h"
#include "try.h"

ACTION(open_as, 2, "PATH FD [STEP...]")
{
	return then(descriptor_move(device_open(args[0]), args[1]), args + 2);
}

ACTION(close, 1, "FD [STEP...]")
{
	return then(result_of(close((int)number(args[0]))), args + 1);
}

ACTION(await, 1, "FILE [STEP...]")
{
	while (access(args[0], F_OK) < 0)
		usleep(20000);
	return then(0, args + 1);
}

struct parcel {
	struct sockaddr_un address;
	char byte;
	struct iovec data;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static int parcel_open(struct parcel *parcel, const char *path)
{
	*parcel = (struct parcel){ .address.sun_family = AF_UNIX, .data = { &parcel->byte, 1 } };
	snprintf(parcel->address.sun_path, sizeof(parcel->address.sun_path), "%s", path);
	parcel->message = (struct msghdr){ .msg_iov = &parcel->data,
					   .msg_iovlen = 1,
					   .msg_control = parcel->control,
					   .msg_controllen = sizeof(parcel->control) };
	return (int)must(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
}

/* Hands the descriptor to everyone who connects. The socket appears once it listens. */
ACTION(serve, 2, "FD SOCKET")
{
	struct parcel parcel;
	char early[64];
	int fd = (int)number(args[0]), listener;

	snprintf(early, sizeof(early), "%s.new", args[1]);
	listener = parcel_open(&parcel, early);
	*CMSG_FIRSTHDR(&parcel.message) =
		(struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(CMSG_FIRSTHDR(&parcel.message)), &fd, sizeof(fd));
	must(bind(listener, (struct sockaddr *)&parcel.address, sizeof(parcel.address)), "bind");
	must(listen(listener, 8), "listen");
	must(rename(early, args[1]), "rename");
	for (;;)
		must(sendmsg(accept(listener, NULL, NULL), &parcel.message, 0), "sendmsg");
	return 0;
}

/* A refused descriptor shows as MSG_CTRUNC, and is reported here as EPERM. */
ACTION(receive, 2, "SOCKET FD [STEP...]")
{
	struct parcel parcel;
	int fd = parcel_open(&parcel, args[0]);

	must(connect(fd, (struct sockaddr *)&parcel.address, sizeof(parcel.address)), "connect");
	must(recvmsg(fd, &parcel.message, 0), "recvmsg");
	memcpy(&fd, CMSG_DATA((struct cmsghdr *)parcel.control), sizeof(fd));
	return then(descriptor_move(parcel.message.msg_flags & MSG_CTRUNC ? -EPERM : fd, args[1]),
		    args + 2);
}

/* PROTECTION is that of mmap: 3 to read and write, 5 to read and run. */
ACTION(mmap, 3, "FD PROTECTION LATER_PROTECTION")
{
	void *page = mmap(NULL, 4096, (int)number(args[1]), MAP_SHARED, (int)number(args[0]), 0);

	return page == MAP_FAILED ? -errno : result_of(mprotect(page, 4096, (int)number(args[2])));
}

/* A request whose argument starts with these two 64-bit words. */
ACTION(request, 4, "DEVICE REQUEST FIRST SECOND")
{
	uint64_t argument[16] = { number(args[2]), number(args[3]) };

	return result_of(ioctl(device_open(args[0]), number(args[1]), argument));
}
