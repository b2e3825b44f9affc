# shellcheck shell=bash
# gpu.code, the inventory, top and trace, on a stand-in library.

cuda=/opt/cuda/libcuda.so.1
fatbin=$SAMPLES/sample.fatbin
hash=$(sha256sum <"$fatbin")
hash=${hash::64}
sed s/scale/ethash_search/g "$SAMPLES/sample.ptx" >/tmp/miner.ptx
mkdir -p /opt/allowed
cp "$fatbin" /opt/allowed/
ln -sf "$fatbin" /opt/allowed/link
standard_policy <<EOT
- {name: hashed, match: {cgroup: /hashed}, gpu: {code: {allow: [$hash]}}, rules: {gpu.code: kill}}
- {name: listed, match: {cgroup: /listed}, gpu: {code: {allow: [/usr/local/bin/cudacall, /opt/allowed/]}}, rules: {gpu.code: kill}}
- {name: jit, match: {cgroup: /jit}, gpu: {code: {allow: [runtime]}}, rules: {gpu.code: kill}}
- {name: picky, match: {cgroup: /picky}, gpu: {code: {deny: ["sha256:$hash", vadd, "evil_*"]}}, rules: {gpu.code: kill}}
- {name: busy, match: {cgroup: /busy}, gpu: {memory: 2Gi}}
EOT
stand_in $cuda

# seen NAME TENANT TEXT STEP...: the process ends at once.
seen() { raises "$1" "$2" gpu.code observed "$3" as "$2" cudacall $cuda "${@:4}"; }
seen "a short-lived process's fatbin is named, though it is wiped" deny "\"sha256\":\"$hash\"" load cuModuleLoadData "$fatbin"
same 'with its kernels and origin' "$(events_new | jq -c '.code | [(.kernels | sort), .origin]')" '[["_Z4vaddPKfS0_Pf","scale"],"runtime"]'
seen 'so is a cubin' deny '"format":"cubin"' load cuLibraryLoadData "$SAMPLES/sample.cubin"
seen 'and PTX' deny '"format":"ptx"' load cuModuleLoadData "$SAMPLES/sample.ptx"
seen 'and a fatbin in a program' alice '"origin":"file","path":"/usr/local/bin/cudacall"' embedded cuLibraryLoadData
seen 'also once it is cached' kill "$hash" embedded cuLibraryLoadData
seen 'and one loaded by path' audit "\"path\":\"$fatbin\"" path cuModuleLoad "$fatbin"
seen 'a context is recorded' deny '"function":"cuCtxCreate"' call cuCtxCreate_v4
raises 'so is IPC' deny gpu.share observed gpu_ipc as deny cudacall $cuda call cuIpcGetMemHandle
raises 'and peer access' deny gpu.dma observed gpu_peer as deny cudacall $cuda call cuCtxEnablePeerAccess
stand_in /opt/cuda/libcufile.so.0
raises 'and cuFile' deny gpu.dma observed gpu_cufile as deny cudacall /opt/cuda/libcufile.so.0 call cuFileHandleRegister
stand_in /opt/rocm/libamdhip64.so.6
raises "and AMD's code" deny gpu.code observed '"format":"amdgpu"' \
	as deny cudacall /opt/rocm/libamdhip64.so.6 load hipModuleLoadData "$SAMPLES/sample.hsaco"
head -c 100 "$SAMPLES/sample.fatbin" >/tmp/cut
raises 'a broken image is reported' kill gpu.code audited code_unreadable as kill cudacall $cuda load cuModuleLoadData /tmp/cut
{ cat "$SAMPLES/sample.ptx" && head -c 2M /dev/zero | tr '\0' '\n'; } >/tmp/large.ptx
events_mark
spawn deny cudacall $cuda keep cuModuleLoadData /tmp/large.ptx await /tmp/never
check 'a large one is read from the process' eventually event_exists deny gpu.code observed "$(sha256sum </tmp/large.ptx | head -c 64)"
kill "$SPAWNED"

# stopped NAME TENANT TEXT STEP...; runs NAME TENANT STEP...
stopped() { expect "$1" "$2" killed gpu.code killed "$3" timeout --foreground -s TERM 20 cudacall $cuda "${@:4}" await /tmp/never; }
runs() {
	events_mark
	rm -f /tmp/judged
	spawn "$2" cudacall $cuda "${@:3}" call cuIpcGetMemHandle await /tmp/judged >/tmp/out
	eventually event_exists "$2" gpu.share observed
	eventually monitor_is_idle
	touch /tmp/judged
	eventually test -s /tmp/out
	same "$1" "$(</tmp/out)$(events_new | grep -v '"observed"')" ok
}
runs 'a listed hash runs' hashed load cuModuleLoadData "$fatbin"
stopped 'another is killed' hashed 'run time is not on' load cuModuleLoadData "$SAMPLES/sample.ptx"
runs "a listed program's and folder's code runs" listed embedded cuModuleLoadData path cuModuleLoad /opt/allowed/sample.fatbin
stopped 'the same from the heap is killed' listed code_forbidden load cuModuleLoadData "$fatbin"
stopped 'and through a link in that folder' listed "$fatbin is not on" path cuModuleLoad /opt/allowed/link
runs 'run-time code runs where its class is listed' jit load cuModuleLoadData "$SAMPLES/sample.ptx"
stopped "but a miner's does not" jit 'the miner ethminer' load cuModuleLoadData /tmp/miner.ptx
stopped 'a denied hash is killed' picky "its hash ${hash::12}" embedded cuModuleLoadData
stopped 'so is a denied kernel, by its plain name' picky 'vadd(float' load cuModuleLoadData "$SAMPLES/sample.cubin"
stopped 'and one that is only looked up' picky evil_one lookup cuModuleGetFunction evil_one
runs 'another is not' picky lookup cuModuleGetFunction good_one
expect 'by default a miner is only reported' kill ok gpu.code audited ethash_search cudacall $cuda load cuModuleLoadData /tmp/miner.ptx

raises 'a channel with no probed library is reported' deny gpu.code audited gpu_channel as deny cudacall libc.so.6 channel 0xc86f
events_mark
as deny cudacall $cuda channel 0xc86f >/dev/null
events_settle
same 'one with a library is not' "$(events_new)" ''

rm -f /tmp/{go,end}
spawn busy try on 1 alloc class 1 1G hold
holder=$SPAWNED
spawn busy cudacall $cuda call cuCtxCreate_v2 call cuCtxCreate_v2 release cuCtxDestroy_v2 \
	call cuDevicePrimaryCtxRetain call cuDevicePrimaryCtxRetain release cuDevicePrimaryCtxRelease_v2 embedded cuLibraryLoadData \
	lookup cuModuleGetFunction scale launch cuLaunchKernel 3 await /tmp/go launch cuLaunchKernel 70 launch cuLaunchKernel_ptsz 30 \
	lookup cuLibraryGetKernel _Z4vaddPKfS0_Pf alias cuKernelGetFunction launch cuLaunchKernel 7 launch cuMemcpyHtoD_v2 5 \
	call cuIpcGetMemHandle await /tmp/end >/dev/null
outcome busy try open /srv/alice >/dev/null
shows 'top has contexts, code and denials' busy '[.contexts, .code.images, .code.kernels, .code.list[0].sha256, .denials]' "[2,1,2,\"$hash\",1]"
matches 'and memory against quota, for a person' "$(gpuguard top --once | sed -n 2p)" 'busy * nvidia1 * 1 GiB * 2 GiB * 1 * 2 * 1 * 2 * 0 * 1 * 0'

events_mark
gpuguard trace --tenant busy --for 2m >/tmp/trace 2>/tmp/tracing &
tracer=$!
eventually test -s /tmp/tracing
matches 'one trace runs at a time' "$(gpuguard trace --tenant deny --for 1s 2>&1)" '*being traced already*'
as deny cudacall $cuda lookup cuModuleGetFunction other launch cuLaunchKernel 9 >/dev/null
touch /tmp/go
eventually event_exists busy gpu.share observed
kill $tracer
wait $tracer
same "trace counts the tenant's launches by name" "$(tr -s ' \n' ' ' </tmp/trace)" \
	' COUNT KERNEL 100 scale 7 vadd(float const*, float const*, float*) COUNT CALL 5 cuMemcpyHtoD* '
matches 'it ends by itself' "$(gpuguard trace --tenant busy --for 500ms 2>&1)" '*No launch*'
matches 'it names an unknown tenant' "$(gpuguard trace --tenant nobody 2>&1)" '*no tenant nobody'

for copy in {1..16}; do
	install -D "$SAMPLES/stand_in.so" "/opt/copies/libcuda.so.$copy"
	as audit cudacall "/opt/copies/libcuda.so.$copy" >/dev/null
done
eventually monitor_is_idle
matches "a library that is in use outlasts a flood by the tenant that brought it" "$(gpuguard status)" "*Library: $cuda*"

kill -9 "$(guard_pid)"
guard_start
eventually monitor_is_idle
seen 'a new daemon probes the libraries that are in use' deny "$hash" load cuModuleLoadData "$fatbin"
touch /tmp/end
kill "$holder"

eventually test ! -e "/proc/$SPAWNED"
cat "$SAMPLES/marker.so" >$cuda
check 'a library that is rewritten loses its probes' eventually bash -c "! gpuguard status | grep -q $cuda"
