# shellcheck shell=bash
# gpu.share, gpu.mmap and gpu.dma. Every client here tells the driver to share with anyone.

standard_policy <<'EOT'
- {name: decode, match: {cgroup: /decode}, gpu: {share_with: [alice, host]}}
- {name: agent, match: {cgroup: /agent}, profile: agent}
- {name: nodma, match: {cgroup: /nodma}, rules: {gpu.dma: deny}}
EOT

# owner TENANT: holds the memory 1, and hands out a file with its export.
owner() {
	spawn "$1" try on 0 alloc class 1 1M publish "/tmp/$1.client" \
		open_as /dev/nvidiactl 30 export 1 30 serve 30 "/tmp/$1.socket"
	owners+=("$SPAWNED")
	eventually test -e "/tmp/$1.socket"
}
owner alice
owner deny
owner decode
alice=$(</tmp/alice.client)
own=$(</tmp/deny.client)

counting escape.0x34
refused "duplicating another's memory" gpu.share gpu_client EPERM try on 0 dup 1 "$alice" 1
answered "duplicating another's memory" gpu.share gpu_client try on 0 dup 1 "$alice" 1
counting uvm.33
refused "mapping it in UVM" gpu.share gpu_client EPERM try on 0 uvm_map "$alice" 1
for command in 25 27 37; do
	counting uvm.$command
	refused "UVM command $command on another's client" gpu.share gpu_client EPERM try uvm_register $command "$alice"
done
effect() { [[ $(sim_counter last.class) == 0x83de ]]; }
refused "a debugger aimed at another's client" gpu.share gpu_client EPERM try on 0 debugger "$alice"
unset -f effect undo
refused "another's descriptor over a socket" gpu.share gpu_receive EPERM try receive /tmp/alice.socket 30

allowed 'within a tenant, duplication works' deny try on 0 dup 1 "$own" 1
allowed 'so does a UVM mapping' deny try on 0 uvm_map "$own" 1
allowed 'a debugger' deny try on 0 debugger "$own"
allowed 'and an import over a socket' deny try receive /tmp/deny.socket 30 on 0 import 1 30
allowed 'a handle that nobody owns is left to the driver' deny try on 0 reaches dup 1 0xc1dfff00 1
allowed 'share_with allows duplication' decode try on 0 dup 1 "$alice" 1
allowed 'and descriptors' decode try receive /tmp/alice.socket 30 on 0 import 1 30
allowed 'in both directions' alice try on 0 dup 1 "$(</tmp/decode.client)" 1
expect 'but for nobody else' deny EPERM gpu.share denied '"tenant":"decode"' try on 0 dup 1 "$(</tmp/decode.client)" 1

# The host's descriptors, which every tenant below inherits.
exec 7<>/dev/nvidiactl 8<>/dev/nvidiactl 9<>/dev/nvidiactl
try on 0 alloc class 1 1M export 1 7 prepare_map 1 8 client_on 9 publish /tmp/host.client >/dev/null
refused "an import from the host's file" gpu.share gpu_descriptor EPERM try on 0 import 1 7
refused "an export into it" gpu.share gpu_descriptor EPERM try on 0 alloc class 1 1M export 1 7
refused "the host's client on an inherited descriptor" gpu.share gpu_client EPERM try adopt 9 "$(</tmp/host.client)"
allowed 'share_with can name the host' decode try on 0 import 1 7

mapping=(try on 0 alloc class 1 1M open_as /dev/nvidia0 30 prepare_map 1 30 mmap 30)
allowed 'an ordinary mapping works' deny "${mapping[@]}" 3 3
allowed 'so does one of nvidia-uvm' deny try managed 1 2M
refused 'making a mapping executable' gpu.mmap gpu_map_exec EPERM "${mapping[@]}" 3 5
counting mmap
refused 'an executable mapping' gpu.mmap gpu_map_exec EPERM "${mapping[@]}" 5 1
answered 'an executable mapping' gpu.mmap gpu_map_exec "${mapping[@]}" 5 1
refused "mapping another's descriptor" gpu.mmap gpu_map EPERM try mmap 8 3 3
unset -f effect undo

lab-driver dma
while IFS='|' read -r route detail attempt; do
	read -ra attempt <<<"$attempt"
	expect "$route is reported" deny ok gpu.dma audited "$detail" try "${attempt[@]}"
	expect "$route can be denied" nodma EPERM gpu.dma denied "$detail" try "${attempt[@]}"
	expect "$route is denied to agents" agent EPERM gpu.dma denied "$detail" try "${attempt[@]}"
done <<'EOT'
GPUDirect Storage|"command":"NVFS_IOCTL_MAP","size":3145728|request /dev/nvidia-fs0 0x40047403 3M 0
gdrcopy|"command":"GDRDRV_IOC_PIN_BUFFER","size":65536|request /dev/gdrdrv 0xc028da01 0 64K
a dma-buf export|"size":1048576|on 0 alloc class 1 1M dma_buf 1 1M 30
UVM peer access|UVM_ENABLE_PEER_ACCESS|uvm_register 29 0
a peer object|NV50_P2P|on 0 peer_object
EOT
same 'no denied call reached its driver' "$(cat /sys/module/{nvidia_fs,gdrdrv}/parameters/calls)" $'1\n1'
allowed "GPUDirect Storage's reads are not reported" deny try request /dev/nvidia-fs0 0x40047402 0 0
allowed 'nor is the peer object of ordinary start-up' agent try class 0x503c

spawn alice try on 0 alloc class 1 1M dma_buf 1 1M 30 serve 30 /tmp/dma-buf.socket
eventually test -e /tmp/dma-buf.socket
refused "another's dma-buf over a socket" gpu.share gpu_receive EPERM try receive /tmp/dma-buf.socket 30
kill "$SPAWNED" "${owners[@]}"
rmmod nvidia_fs gdrdrv
