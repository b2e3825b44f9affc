# shellcheck shell=bash
# gpu.quota, on the simulated driver.

standard_policy 'gpu: {memory: 1Gi, pinned: 64Mi, managed: 64Mi, commands: NV_MEMORY_EXTENDED_USER}' <<'EOT'
- {name: server, match: {cgroup: /server}, gpu: {memory: 16GiB}}
- {name: agent, match: {cgroup: /agent}, profile: agent}
EOT
used() { gpuguard status --json | jq -c ".tenants[] | select(.name == \"$1\").gpu.usage | map([.device, .used])"; }
over() { expect "$1" deny ENOMEM gpu.quota denied gpu_allocate try on 0 "${@:2}"; }
fits() { allowed "$1" deny try on 0 "${@:2}"; }

effect() { [[ $(sim_counter last.class) == 0x0040 ]]; }
refused 'more than the quota' gpu.quota gpu_allocate ENOMEM try on 0 alloc class 1 2G
answered 'more than the quota' gpu.quota gpu_allocate try on 0 alloc class 1 2G
unset -f effect

for route in class class64 heap range tiled; do
	fits "$route fills the quota exactly" alloc $route 1 512M alloc $route 2 512M
	over "$route is refused past it" alloc $route 1 1G alloc $route 2 4K
done
for route in system egm heap_host heap_pages old_host old_pages; do
	fits "$route has a limit of its own" alloc class 1 1G alloc system 2 63M alloc $route 3 1M
	over "$route is refused past it" alloc system 2 63M alloc $route 3 1M alloc $route 4 4K
done
fits 'address space is free' alloc virtual 1 64G alloc heap_virtual 2 64G alloc class 3 1G
fits 'a failed call is free' failing_alloc 1G alloc class 1 1G
fits 'each GPU has its own quota' alloc class 1 1G on 1 alloc class 1 1G
over 'a call that fails only in answering is charged' read_only_alloc 1 1G alloc class 2 4K
over 'a size that would wrap is refused' alloc class 1 1M alloc class 2 0xfffffffffff00000
over 'so is a limit that would' alloc old_host 1 0
same '16 threads get exactly the quota' "$(as deny try on 0 stampede 2M)" '512 ok'
if [[ $ATTACH == lsm ]]; then
	over 'a size in an untouched page is checked' unfaulted_alloc 2G
	fits 'and an honest one works' unfaulted_alloc 1G
fi

full=(alloc class 1 1G)
again=(on 0 alloc class 9 1G)
fits 'a free gives it back' "${full[@]}" free 1 "${again[@]}"
fits 'so does a free of the subdevice' "${full[@]}" free 101 "${again[@]}"
fits 'of the device' "${full[@]}" free 100 "${again[@]}"
fits 'of the client' "${full[@]}" free 0 "${again[@]}"
fits 'and the last close' "${full[@]}" close_client "${again[@]}"
while IFS='|' read -r holder take drop; do
	read -ra take <<<"$take"
	read -ra drop <<<"$drop"
	over "$holder keeps it charged" "${full[@]}" "${take[@]}" free 1 "${again[@]}"
	same 'until that goes too' "$(outcome deny try on 0 "${full[@]}" "${take[@]}" free 1 "${drop[@]}" "${again[@]}")" ok
done <<'EOT'
a duplicate|dup 2 0 1|free 2
an export|open_as /dev/nvidiactl 30 export 1 30|close 30
a dma-buf|dma_buf 1 1G 30|close 30
a UVM mapping|uvm_map 0 1|uvm_free 1
EOT

fits 'freeing a range drops a smaller mapping in it too' "${full[@]}" uvm_map_twice 1 uvm_free 1 free 1 "${again[@]}"

fits 'managed memory has a limit of its own' "${full[@]}" managed 1 64M
over 'and is refused past it' managed 1 64M managed 2 4K
fits 'unmapping part of it gives that back' managed 1 64M unmanage 1 16M managed 2 16M
over 'and no more' managed 1 64M unmanage 1 16M managed 2 17M

expect 'the event names the fraction that would fit' server ENOMEM gpu.quota denied 'at most 0.20 of the GPU' \
	try on 0 alloc heap 1 72G
expect 'an agent has 16 GiB' agent ENOMEM gpu.quota denied '"limit":17179869184' try on 0 alloc heap 1 17G

echo 1 >/sys/module/nvidia/parameters/reverse_instances
spawn deny try on 1 alloc class 1 768M mark /tmp/holding hold
eventually test -e /tmp/holding
kill -9 "$(guard_pid)"
same 'the quota holds with the daemon dead' "$(outcome deny try on 1 alloc class 1 512M)" ENOMEM
guard_start
same 'the ledger survives a restart, and names the GPU by its node' "$(used deny)" '[["nvidia1",805306368]]'
matches 'status shows use against the quota' "$(gpuguard status)" '*memory  768 MiB of 1 GiB on nvidia1*'
kill -9 "$SPAWNED"
nothing_used() { [[ $(used deny) == '[]' ]]; }
check 'a kill gives it back' eventually nothing_used
echo 0 >/sys/module/nvidia/parameters/reverse_instances
