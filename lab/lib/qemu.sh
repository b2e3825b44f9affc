# shellcheck shell=bash
# One boot. The guest's virtio-serial ports are files in the run's folder: QEMU never has to hold
# back a write to a file, so nothing is left in its queues when the guest powers off.

readonly EXIT_TIMEOUT=124

# qemu_boot DIR SECONDS KERNEL_ARGS [QEMU_ARG...]: boots with DIR/payload, relays the script's
# output, and leaves its status in DIR/status and its /out in DIR/out. Exits if there is none.
qemu_boot() {
	local dir=$1 limit=$2 append=$3 port disk number=1 status=0
	shift 3
	local args=(
		-nic none -nodefaults -no-user-config -display none -no-reboot
		-kernel vmlinux -initrd initrd -serial file:console
		-append "console=ttyS0 quiet loglevel=5 panic=-1 oops=panic no_timer_check cryptomgr.notests $append"
		-device 'virtio-serial-pci,ioeventfd=off'
	)
	# guest/init/init.h names the ports and the disks by their place in these lists.
	for port in stdout stderr status out; do
		: >"$dir/$port"
		args+=(-chardev "file,id=$port,path=$port,append=on"
			-device "virtserialport,chardev=$port,nr=$((number++))")
	done
	for disk in root modules payload; do
		args+=(-drive "file=$disk,if=none,id=$disk,format=raw,snapshot=on"
			-device "virtio-blk-pci,drive=$disk")
	done
	# Links, because QEMU's option syntax gives commas and colons in a path a meaning.
	ln -s "$KERNEL_DIR/vmlinux" "$dir/vmlinux"
	ln -s "$KERNEL_DIR/modules.img" "$dir/modules"
	ln -s "$INITRD" "$dir/initrd"
	ln -s "$ROOTFS" "$dir/root"
	: >"$dir/console"

	# The death signals take QEMU down even if this shell is killed outright.
	setpriv --pdeathsig KILL env -C "$dir" TMPDIR=. timeout --foreground -k 5 "$limit" \
		setpriv --pdeathsig KILL qemu-system-x86_64 "${args[@]}" "$@" \
		>"$dir/qemu.log" 2>&1 </dev/null &
	QEMU_PID=$!
	tail -c +1 -f -s 0.05 --pid "$QEMU_PID" "$dir/stdout" &
	tail -c +1 -f -s 0.05 --pid "$QEMU_PID" "$dir/stderr" >&2 &
	wait "$QEMU_PID" || status=$?
	QEMU_PID=
	wait
	[[ -s $dir/status ]] || qemu_report_failure "$dir" "$limit" "$status"
}

qemu_report_failure() {
	local dir=$1 limit=$2 status=$3 result=$EXIT_LAB_FAILED
	if ((status == EXIT_TIMEOUT)); then
		say "timed out after $limit seconds"
		result=$EXIT_TIMEOUT
	elif ((status != 0)); then
		say "QEMU failed with status $status"
		cat "$dir/qemu.log" >&2
	elif grep -aq 'Kernel panic' "$dir/console"; then
		say "the guest's kernel panicked"
	else
		say "the guest stopped before the script ended"
	fi
	if [[ -s $dir/console ]]; then
		say "the end of the kernel console:"
		# Without the unwinder's guesses, which would push the cause of a panic out of view.
		sed 's/\r//; /]  ? /d' "$dir/console" | tail -n 120 >&2
	fi
	exit "$result"
}

qemu_stop() {
	[[ -n ${QEMU_PID:-} ]] || return 0
	kill "$QEMU_PID" 2>/dev/null || true
	wait "$QEMU_PID" || true
}
