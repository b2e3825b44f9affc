# shellcheck shell=bash
# A forbidden action is looped while the daemon is killed, restarted and reloaded.

standard_policy 'gpu: {devices: [0]}' </dev/null
reached=$(sim_counter open.1)
events_mark
as deny try until /tmp/stop 1 slowly open /dev/nvidia1 >/tmp/loop &
loop=$!

for round in 1 2 3; do check "reload $round" gpuguard reload; done
kill -9 "$(guard_pid)"
same 'the rule holds with the daemon dead' "$(outcome kill try open /dev/nvidia1)" killed
(timeout -s KILL 2 gpuguard run --policy "$POLICY" --events "$EVENTS" || true) 2>/dev/null
check 'the daemon restarts, after one that was killed while starting' guard_start
check 'an event from the outage arrives' eventually event_exists kill gpu.device killed
check 'reload after the restart' gpuguard reload
touch /tmp/stop
wait $loop

read -r succeeded denied result </tmp/loop
same 'the loop never succeeded' "$succeeded $result $(sim_counter open.1)" "0 ok $reached"
check 'the loop ran' test "$denied" -gt 100
all_reported() { (($(events_total '.tenant == "deny"') >= denied)); }
check 'every denial arrived or was counted' eventually all_reported
allowed 'an allowed action still works' deny try open /dev/nvidia0
same 'one set of programs is left' "$(echo /sys/fs/bpf/gpuguard/links-* | wc -w)" 1
