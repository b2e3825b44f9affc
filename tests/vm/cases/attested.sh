# shellcheck shell=bash
# Measuring the guard, into a real swtpm and into files that stand in for TDX and SNP; require: attested.

log=/run/gpuguard-measurements/log
tdx=/sys/devices/virtual/misc/tdx_guest/measurements
report=/sys/kernel/config/tsm/report/gpuguard
unhex() { printf %b "$(fold -w 2 | sed 's/^/\\x/' | tr -d '\n')"; }
sha() { "sha${1-256}sum" | cut -d' ' -f1; }
pcr() { tr A-F a-f </sys/class/tpm/tpm0/pcr-sha256/14 || echo unread; }
replayed() {
	local value line
	{
		read -r _ _ _ value
		while read -r line; do value=$(unhex <<<"$value$(printf %s "$line" | sha)" | sha); done
	} <$log
	echo "$value"
}
write_policy() {
	cat >"$POLICY" <<-EOT
		version: 1
		mode: enforce
		tenants:
		- {name: secret, match: {cgroup: /secret}, require: attested, respond: isolate}
		- {name: plain, match: {cgroup: /plain}, gpu: {memory: $1}}
	EOT
	digest=$(gpuguard digest "$POLICY")
}

gpuguard off >/dev/null
write_policy 1Gi
matches 'without the hardware, nothing is loaded' \
	"$(gpuguard run --policy "$POLICY" --measure rtmr3 2>&1; ls /sys/fs/bpf)" '*needs a TDX guest with Linux 6.16 or later'
guard_start --policy "$POLICY" --measure pcr14
same 'the digest is logged' "$(<$log)" "gpuguard-log 1 pcr14 $(printf '0%.0s' {1..64})"$'\n'"gpuguard.io load $digest"
same 'and extended' "$(pcr)" "$(replayed)"
same 'status has it' "$(gpuguard status --json | jq -c .attestation)" "{\"digest\":\"$digest\",\"attested\":false}"
allowed 'a tenant can read the log' plain try open $log
expect 'and not change it' plain EPERM guard.tamper denied "$log" try remove $log

expect 'an unattested node has no GPU for a tenant that requires it' secret EPERM gpu.device denied gpu_unattested try open /dev/nvidia0
same 'which is no ground for a response' "$(gpuguard status --json | jq '.contained | length')" 0
allowed 'other tenants have theirs' plain try open /dev/nvidia0
same 'a tenant cannot say that it is attested' "$(outcome secret try mark /run/gpuguard/attested)" EPERM
: >/run/gpuguard/attested
check 'once it is attested, the GPU opens' eventually as secret try open /dev/nvidia0
rm /run/gpuguard/attested
is_refused() { [[ $(outcome secret try open /dev/nvidia0) == EPERM ]]; }
check 'until it no longer is' eventually is_refused

first=$digest
write_policy 2Gi
echo 'gpuguard.io load by-a-daemon-that-died' >>$log
gpuguard reload >/dev/null
echo 'mode: both' >>"$POLICY"
gpuguard reload &>/dev/null
gpuguard off >/dev/null
same 'a reload and off are logged, but no refused reload, nor a line that was never extended' \
	"$(tail -n +2 $log | cut -d' ' -f2- | xargs)" "load $first load $digest off -"
same 'and the PCR follows' "$(pcr)" "$(replayed)"
rm $log

write_policy 1Gi
mount -t tmpfs none /sys/devices/virtual/misc && modprobe configfs && mount -t tmpfs none /sys/kernel/config
mkdir -p $tdx $report
head -c 48 /dev/zero >$tdx/rtmr3:sha384
echo "gpuguard-log 1 rtmr3 $(printf '0%.0s' {1..96})" >$log
gpuguard off >/dev/null
same 'RTMR3 gets the SHA-384 of the line' "$(od -An -vtx1 $tdx/rtmr3:sha384 | tr -d ' \n')" "$(printf 'gpuguard.io off -' | sha 384)"
rm $log

echo sev_guest >$report/provider && : >$report/inblob
{ head -c 192 /dev/zero; unhex <<<"$digest"; head -c 960 /dev/zero; } >$report/outblob
check 'the guard that HOST_DATA names starts' guard_start --policy "$POLICY" --measure launch
write_policy 2Gi
matches 'another policy is refused' "$(gpuguard reload 2>&1)" "*digest is $digest, but this machine was launched for $first*"
{ unhex <<<"$digest"; head -c 16 /dev/zero; } >$tdx/mrconfigid
check 'unless MRCONFIGID names it' gpuguard reload
gpuguard off >/dev/null
umount /sys/devices/virtual/misc /sys/kernel/config
