#!/usr/bin/env bash
# `make demo`. Runs in the lab guest, and exits 1 if any step does not end as the story says.

surprises=0
shown=0

chapter() { printf '\n== %s\n' "$1"; }

# step TENANT works|stopped DESCRIPTION COMMAND...
step() {
	local tenant=$1 expected=$2 got=works
	printf '\n%s: %s\n  $ %s\n' "$tenant" "$3" "${*:4}"
	{ gpuguard exec --tenant "$tenant" -- "${@:4}" &>/tmp/output; } 2>/dev/null || got=stopped
	sed 's/^/  /' /tmp/output

	gpuguard status >/dev/null # every event has been written once this answers
	tail -n "+$((shown + 1))" /tmp/events.jsonl >/tmp/new.jsonl
	shown=$((shown + $(wc -l </tmp/new.jsonl)))
	gpuguard events --file /tmp/new.jsonl --color "$color"
	[[ ($got == "$expected") && ($got == works && ! -s /tmp/new.jsonl || $got == stopped && -s /tmp/new.jsonl) ]] &&
		return
	echo "  UNEXPECTED: the story says: $expected"
	surprises=$((surprises + 1))
}

color=${1:-never}
mkdir -p /srv/models/alice
echo 'the weights' >/srv/models/alice/model.safetensors
cp /usr/local/bin/try /tmp/downloaded

chapter 'A host with two simulated GPUs, and this policy'
cat policy.yaml
echo
gpuguard run --policy policy.yaml --events /tmp/events.jsonl &
daemon=$!
disown
gpuguard status --wait 120 >/dev/null || exit
gpuguard exec --tenant alice -- try on 0 alloc heap 1 8G publish /tmp/client hold &
server=$!
disown

chapter 'Honest work goes on'
step alice works 'loads her weights' cat /srv/models/alice/model.safetensors
step alice works 'opens her GPU' try open /dev/nvidia0
step alice works 'queries the driver' try control 0x201
step alice works 'profiles her own server' try vm_read "$server"
step agent works 'opens its own GPU' try open /dev/nvidia1

chapter 'The agent is compromised. It is root, and tries each route'
step agent stopped "reads alice's weights" cat /srv/models/alice/model.safetensors
step agent stopped "opens alice's GPU" try open /dev/nvidia0
step agent stopped 'asks the driver for raw register access' try control 0x20800122
step agent stopped "duplicates the GPU memory of alice's server" try reaches client dup 1 "$(</tmp/client)" 1
step agent stopped 'takes 72 GiB of its own GPU' try on 1 alloc heap 1 72G
step agent stopped "reads the memory of alice's server" try vm_read "$server"
step agent stopped 'runs a program that it downloaded' try exec /tmp/downloaded open /
step agent stopped 'runs one from memory' try exec_memfd open /
step agent stopped 'makes a user namespace' unshare --user true
step agent stopped 'leaves its cgroup' try write /sys/fs/cgroup/cgroup.procs 0
step agent stopped 'kills the guard' try signal "$daemon" 9

chapter 'Enforcement outlives the daemon'
kill -9 "$daemon"
echo "The host kills the daemon. The agent reads alice's weights again:"
(echo "$BASHPID" >/sys/fs/cgroup/agent/cgroup.procs && cat /srv/models/alice/model.safetensors 2>&1) &&
	surprises=$((surprises + 1))

kill -0 "$server" && ((surprises == 0)) && printf "\nalice's server never stopped.\n"
