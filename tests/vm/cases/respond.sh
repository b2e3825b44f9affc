# shellcheck shell=bash
# The responses, on cgroups. tests/cluster has their Kubernetes side.

responding() {
	policy <<-EOT
		version: 1
		mode: enforce
		${1-}
		tenants:
		- {name: alice, match: {cgroup: /alice}, files: {private: [/srv/alice]}}
		- {name: cut, match: {cgroup: /cut}, respond: isolate}
		- {name: cold, match: {cgroup: /cold}, respond: freeze}
		- {name: gone, match: {cgroup: /gone}, respond: kill-container}
		- {name: many, match: {container: "*"}, respond: isolate}
	EOT
}
violate() { outcome "$1" try open /srv/alice; }
online() { outcome "$1" try datagram 9; }
frozen() { grep -qx "frozen $1" "$CGROUPS/cold/cgroup.events"; }
responded() { eventually event_exists "$1" guard.response observed "\"action\":\"$2\",\"state\":\"$3\""; }
restart() {
	kill -9 "$(guard_pid)"
	"$@"
	guard_start
}
busybox ip link set lo up
responding

try hear 7000 /tmp/heard >/dev/null &
eventually test -e /tmp/heard
spawn cut try chatter 7000 /tmp/violated /srv/alice
check 'a connection carries data' eventually test -s /tmp/heard
events_mark
: >/tmp/violated
check 'a violation isolates' responded cut isolate 'done'
heard=$(</tmp/heard)
sleep 1
same 'the open connection stays cut' "$(</tmp/heard)" "$heard"
echo "# the last byte came $((heard - $(</tmp/violated))) us after the violation"
check 'from within 100 ms' test $((heard - $(</tmp/violated))) -lt 100000
same 'so are new sockets, but not those of others' "$(online cut)/$(outcome cut try packet_socket)/$(online alice)/$(outcome alice try packet_socket)" EPERM/EPERM/ok/ok
violate cut >/dev/null
events_settle
same 'a second violation is no second response' "$(events_total '.rule == "guard.response"')" 1
same 'release names it' "$(gpuguard release --tenant cut)" 'Released /cut.'
hears() { [[ $(</tmp/heard) != "$heard" ]]; }
check 'and the same connection carries data again' eventually hears
matches 'a second release is harmless' "$(gpuguard release --tenant cut)" 'Nothing*'
kill "$SPAWNED"

while_down() {
	violate cut >/dev/null
	same 'the kernel isolates with the daemon dead' "$(online cut)" EPERM
}
events_mark
restart while_down
check 'and the next daemon takes that up' responded cut isolate 'done'
while_down() {
	eventually rmdir "$CGROUPS/cut"
	same 'a cgroup that is made again is isolated from its start' "$(online cut)" EPERM
}
restart while_down
same 'status lists it' "$(gpuguard status --json | jq -c '.contained[] | [.cgroup, .isolated]')" '["/cut",true]'
gpuguard release --all >/dev/null
same 'until it is released' "$(online cut)" ok

spawn cut try hold
events_mark
as host/shell bash -c "echo $SPAWNED >$CGROUPS/cgroup.procs"
eventually event_exists cut guard.tamper observed
same "the host's moving a tenant's process isolates nobody" "$(online host/shell)/$(online cut)" ok/ok
kill "$SPAWNED"

spawn cold try hold
events_mark
violate cold >/dev/null &
check 'a violation freezes' eventually frozen 1
gpuguard release --tenant cold >/dev/null
check 'release thaws' eventually frozen 0
sleep 2
check 'and the old violation does not freeze it again' frozen 0
kill "$SPAWNED"

spawn gone try hold --token=hunter2
bystander=$SPAWNED
violate gone >/dev/null
check 'kill-container kills the whole cgroup' eventually test ! -e "/proc/$bystander"
responded gone kill-container 'done'
evidence=$(events_new | jq -r '.response.evidence // empty')
same 'after saving its processes and events' \
	"$(jq -c "[.version, (.data | (.processes[] | select(.pid == $bystander).args[2]), .events[-1].rule)]" "$evidence")" \
	'[1,"--token=***","file.private"]'
expect 'which no tenant can read' alice EPERM guard.tamper denied read try open "$evidence"

responding 'responses: {per_minute: 2}'
events_mark
for digit in 1 2 3; do
	id=$(printf "$digit%.0s" {1..64})
	violate "docker/$id" >/dev/null
	states+=$(online "docker/$id")/
done
same 'responses are rate-limited, each to its own container' "$states" EPERM/EPERM/ok/
check 'and that is reported' responded many isolate rate-limited
gpuguard release --container 111111111111 >/dev/null
same 'one container can be released' "$(gpuguard status --json | jq '.contained | length')" 1
responding 'audit_only: true'
is_online() { [[ $(online "$1") == ok ]]; }
check 'audit_only releases the rest' eventually is_online "docker/$(printf '2%.0s' {1..64})"
same 'and denies nothing' "$(violate cut)/$(online cut)" ok/ok

responding 'responses: {dry_run: true}'
events_mark
same 'a dry run still denies, and does nothing more' "$(violate cut)/$(online cut)" EPERM/ok
check 'but says what it would' responded cut isolate dry-run

responding
spawn cold try hold
violate cold >/dev/null &
eventually frozen 1
restart true
check 'a freeze outlives the daemon' frozen 1
gpuguard off >/dev/null
check 'but not off' eventually frozen 0
kill "$SPAWNED"
