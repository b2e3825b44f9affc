# shellcheck shell=bash
# Pods replace the guard's pod while it enforces. A tenant tries a forbidden file throughout.

key() { get secret gpuguard/gpuguard-key .data.key; }
running() { kubectl -n gpuguard get pods -o json | jq -r '.items[].spec.containers[0].image'; }
first_key=$(key) first_pid=$(guard .pid)
must node 'pod_exec --detach other/job busybox sh -c "until [ -e /tmp/stop ]; do
	try open /host/private/file; busybox usleep 200000; done >/host/attempts" &>/dev/null'

check 'helm upgrade ends with a ready pod' release --set image.tag=next
same 'of the new image' "$(running)" gpuguard:next
second_pid=$(guard .pid)
check 'with a new daemon' test "$second_pid" != "$first_pid"
check 'helm rollback ends with a ready pod' helm_run rollback gpuguard --wait
must within 90 guard_is_current
matches 'of the old image' "$(running)" 'gpuguard:[0-9]*'
check 'with a new daemon' test "$(guard .pid)" != "$second_pid"
same 'the key is the same' "$(key)" "$first_key"
same 'one set of programs is left' "$(node 'echo /sys/fs/bpf/gpuguard/links-* | wc -w')" 1

must guard_stop
# impostor NAME ARGUMENT FILTER: a tenant's copy of the guard's pod, run to its end.
impostor() {
	must pod "other/$1" '.spec.hostPID = true | .spec.containers[0] += {image: "gpuguard:1",
		command: ["/usr/bin/gpuguard", "'"$2"'"], env: [{name: "GPUGUARD_ENTER_HOST", value: "1"}]} | '"$3"
	becomes "a pod with $1 cannot do gpuguard $2" 1 node "cat other/$1/exit"
	must pod_delete "other/$1"
}
must node "head -c 48 /dev/zero | tr '\0' x >/srv/host/key"
impostor no-key off .
impostor wrong-key run '.spec.containers[0].env += [{name: "GPUGUARD_KEY_FILE", value: "/host/key"}]'
same 'the programs are still pinned' "$(node pins)" pinned
must guard_start

must try other/job mark /tmp/stop
same 'the tenant was refused every time' "$(node 'sort -u /srv/host/attempts')" EPERM
