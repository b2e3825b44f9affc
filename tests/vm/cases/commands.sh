# shellcheck shell=bash
# The commands, and the built-in policy.

status_of() {
	"$@" >/dev/null 2>&1
	echo $?
}

standard_policy 'gpu: {devices: [0], memory: 1.5Gi}' </dev/null
same 'exec runs a command as a tenant' "$(gpuguard exec --tenant deny -- try open /dev/nvidia1)" EPERM
same 'and passes its status on' "$(status_of gpuguard exec --tenant deny -- sh -c 'exit 7')" 7
matches 'exec refuses an unknown tenant' "$(gpuguard exec --tenant eve -- true 2>&1)" '*no tenant named eve'
matches 'status shows the memory limit' "$(gpuguard status)" '*1.5 GiB*'
matches 'a second daemon is refused' "$(gpuguard run 2>&1)" '*running*'
same 'wrong usage exits 2' "$(status_of gpuguard status --wait soon)" 2
cp "$POLICY" /tmp/good.yaml
same 'check needs no privilege' "$(status_of try as_user 1000 exec /usr/local/bin/gpuguard check /tmp/good.yaml)" 0

printf 'version: 1\nmoed: audit\n' >"$POLICY"
matches 'a bad reload names the culprit' "$(gpuguard reload 2>&1)" "$POLICY:2:1: *moed*mode*"
same 'and leaves the old policy' "$(outcome deny try open /dev/nvidia1)" EPERM
policy <<<'{version: 1, mode: enforce, tenants: [{name: deny, match: {cgroup: /deny}, gpu: {devices: [1]}}]}'
same 'a good reload swaps it' "$(outcome deny try open /dev/nvidia1)/$(outcome deny try open /dev/nvidia0)" ok/EPERM

kill "$(guard_pid)"
eventually test ! -e "/proc/$(guard_pid)"
same 'with no daemon, status says no' "$(status_of gpuguard status)" 1
same 'and the policy holds' "$(outcome deny/brand/new try open /dev/nvidia0)" EPERM
same 'off works with no daemon' "$(status_of gpuguard off)" 0
same 'and enforcement ends' "$(outcome deny try open /dev/nvidia0)" ok
check 'and no pin is left' test ! -e /sys/fs/bpf/gpuguard

mkfifo /tmp/unread
exec 8<>/tmp/unread
cp /tmp/good.yaml "$POLICY"
guard_start --policy "$POLICY" --events /tmp/unread
as deny try vary 250 mark /srv/alice/flood >/dev/null
check 'a reader that stalls does not hold up the daemon' gpuguard status
same 'and gets every event later' "$(timeout 20 head -n 250 <&8 | jq -s length)" 250
gpuguard off >/dev/null

guard_start --events "$EVENTS"
mkdir -p /srv/bundle/rootfs/bin && cd /srv/bundle || exit
cp /usr/local/bin/try rootfs/bin/
runc spec
jq '.process.terminal = false | .process.args = ["/bin/try", "exec_memfd", "open", "/"]' config.json >new
mv new config.json
events_mark
same 'the built-in policy stops nothing' "$(runc run builtin 2>&1)" ok
check 'and audits the container' eventually event_exists containers process.fileless audited payload
same 'off stops the daemon' "$(status_of gpuguard off)/$(status_of gpuguard status)" 0/1
