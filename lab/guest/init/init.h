/* The guest's process 1. In C because every fork and exec is slow under emulation. */
#pragma once

#include <sys/types.h>

/* In the order in which lib/qemu.sh attaches them. */
#define DISK_ROOT "/dev/vda"
#define DISK_MODULES "/dev/vdb"
#define DISK_PAYLOAD "/dev/vdc"
#define PORT_STDOUT "/dev/vport0p1"
#define PORT_STDERR "/dev/vport0p2"
#define PORT_STATUS "/dev/vport0p3"
#define PORT_OUT "/dev/vport0p4"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Evaluates to the call's result. A negative one ends the boot, with no status for the host. */
#define MUST(call) must((call), #call)
long must(long result, const char *what);

/* Devices appear some time after their driver has loaded. */
void await_device(const char *path);

/* Takes the guest from the initramfs to a mounted system. */
void boot(void);

/* Starts a program in a session of its own, with the given stdout and stderr. */
pid_t spawn(char *const argv[], int out, int err);

/* Runs a program, copies its output to the two ports, and returns its status as a shell would. */
int supervise(char *const argv[], int out_port, int err_port);
