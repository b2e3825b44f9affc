# shellcheck shell=bash disable=SC2034 # sets variables for lab/run
# The guest's optional link: QEMU's user network, restricted to the TCP ports that the options name.

# guest/setup gives the guest QEMU's usual address, 10.0.2.15.
readonly NETWORK_HOST=10.0.2.100
network_rules=

# network_option OPTION VALUE
network_option() {
	need_value "$@"
	if [[ $1 == --reach ]]; then
		need_number "$1" "$2" 1 65535
		# A character device would carry one connection only. socat's stderr is the connection too.
		network_rules+=",guestfwd=tcp:$NETWORK_HOST:$2-cmd:socat -lf /dev/null - TCP4:127.0.0.1:$2,,nodelay"
	else
		[[ $2 == *:* ]] || usage_error "$1 is '$2', but must be HOST_PORT:GUEST_PORT"
		need_number "$1's host port" "${2%%:*}" 1 65535
		need_number "$1's guest port" "${2#*:}" 1 65535
		network_rules+=",hostfwd=tcp:127.0.0.1:${2%%:*}-:${2#*:}"
	fi
}

# Sets NETWORK_QEMU_ARGS and NETWORK_KERNEL_ARGS.
network_prepare() {
	NETWORK_QEMU_ARGS=() NETWORK_KERNEL_ARGS=
	[[ -n $network_rules ]] || return 0
	[[ $network_rules != *guestfwd* ]] || need_host_packages socat
	NETWORK_QEMU_ARGS=(-netdev "user,id=link,restrict=on,ipv6=off$network_rules"
		-device 'virtio-net-pci,netdev=link,romfile=')
	NETWORK_KERNEL_ARGS=' lab.network=1'
}
