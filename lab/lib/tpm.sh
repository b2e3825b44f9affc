# shellcheck shell=bash disable=SC2034 # sets a variable for lab/run
# The guest's optional TPM 2.0: a new swtpm for each boot, which ends with its connection.

TPM_QEMU_ARGS=()

# tpm_start DIR. Both programs name the socket from DIR, since its whole path may be too long.
tpm_start() {
	need_host_packages swtpm
	setpriv --pdeathsig KILL env -C "$1" swtpm socket --tpm2 --tpmstate dir=. --terminate \
		--ctrl type=unixio,path=tpm &>"$1/swtpm.log" </dev/null &
	until [[ -S $1/tpm ]]; do
		kill -0 $! 2>/dev/null || die "swtpm failed: $(<"$1/swtpm.log")"
		sleep 0.05
	done
	disown
	# With a TPM's log, the ACPI tables reach into the place where QEMU 7.2 loads the initrd.
	TPM_QEMU_ARGS=(-machine acpi=off -chardev 'socket,id=swtpm,path=tpm' -tpmdev 'emulator,id=tpm,chardev=swtpm' -device 'tpm-tis,tpmdev=tpm')
}
