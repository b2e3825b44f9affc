#!/bin/bash
# Checks lab/run from the outside, in three boots.
# shellcheck source-path=SCRIPTDIR disable=SC2317 # functions are called through check
here=$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")
source "$here/tap.sh"

export GPUGUARD_LAB_NO_MAKE=1
run=$here/../run
"$here/../prepare" || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" && mkdir 'a folder,1' || exit

# refused MESSAGE ARG...
refused() {
	local message=$1 output
	shift
	output=$("$run" "$@" 2>&1)
	same $? 2 && same "${output%%$'\n'*}" "lab/run: $message"
}

no_qemu_has() {
	! grep -la "[l]ab.selftest=$1" /proc/[0-9]*/cmdline 2>/dev/null
}

head -c 1000000 /dev/urandom >'a folder,1/bytes'
ln -s bytes 'a folder,1/link'
cat >'a folder,1/my script' <<'EOF'
cat link
printf '%s|' "$@" >/dev/stderr
echo changed >bytes
cp /sys/kernel/security/lsm /proc/modules /out
sleep 1000 &
exit 37
EOF
cat >'a folder,1/panic' <<'EOF'
echo 1; echo 2 >&2; echo 3; sleep 1
echo c >/proc/sysrq-trigger
EOF
echo 'sleep 1000' >'a folder,1/hang'

check 'no script' refused 'SCRIPT is missing'
check 'a missing script' refused "'absent' is not a readable file" absent
check 'an unknown option' refused "unknown option '--fast'" --fast x
check 'a missing value' refused '--kernel needs a value' --kernel
check 'an unknown kernel' refused "--kernel is '5.4', but must be one of: 6.1 6.12" --kernel=5.4 x
check 'a bad number' refused "--cpus is '0', but must be a whole number from 1 to 64" --cpus 0 x
check 'half a pair of ports' refused "--publish is '80', but must be HOST_PORT:GUEST_PORT" --publish 80 x
check 'a port with a tail' refused "--reach is '1,x', but must be a whole number from 1 to 65535" --reach 1,x x
check 'conflicting options' refused '--icount needs one CPU, but --cpus is 2' \
	--icount --cpus 2 'a folder,1/hang'

# Side by side, which is a check in itself.
"$run" --driver none 'a folder,1/panic' >panic.out 2>&1 &
panic=$!
"$run" --no-bpf-lsm --append lab.driver_autoload=0 --out 'out dir' 'a folder,1/my script' \
	'two words' '' "\$x" >out 2>err
check 'the exit status comes back, past a background process' same $? 37
check 'stdout is unchanged, and so is the folder' cmp out 'a folder,1/bytes'
check 'stderr is apart, and arguments arrive' same "$(<err)" "two words||\$x|"
check '--out brings files back' test -s 'out dir/lsm'
check '--no-bpf-lsm' grep -qvw bpf 'out dir/lsm'
check 'lab.driver_autoload=0' same "$(grep -c nvidia 'out dir/modules')" 0

wait "$panic"
check 'a panic exits 125' same $? 125
check 'a panic shows the console' grep -q 'Kernel panic - not syncing: sysrq' panic.out
check 'merged streams keep their order' same "$(head -n 3 panic.out)" $'1\n2\n3'

"$run" --timeout 2 --append "lab.selftest=$$." 'a folder,1/hang' >/dev/null 2>hang.err
check 'a timeout exits 124' same $? 124
check 'a timeout says so' grep -q 'timed out after 2 seconds' hang.err
check 'a timeout leaves no QEMU' no_qemu_has "$$\\."
finish
