# shellcheck shell=bash
# A simulated confidential machine, for tests. Needs `make build/sim/tsm.so build/sim/libnvidia-ml.so.1`.
#
#   sim_init "$work/sim"
#   sim_policy snp >"$work/policy.yaml"
#   sim_set snp debug
#   sim_run build/gpuguard-attest collect "$work/evidence"
#   build/gpuguard-attest verify snp "$work/evidence/snp" --policy "$work/policy.yaml" --store "$SIM_STORE"
#
# The switches of sim_set. SIM_SWITCHES="..." overrides them for one command.
#   snp, tdx          the CPU; snp if neither
#   debug             the guest can be debugged
#   old-tcb           below the policy's floor (snp), or OutOfDate (tdx)
#   revoked           the store's CRL lists the ASK or the PCK certificate
#   measurement       another boot image
#   launch            HOST_DATA or MRCONFIGID differs from $SIM/launch, which starts as $SIM_GUARD
#   rtmr3             RTMR3 has an event that the guard's log lacks
#   vlek, vmpl=N      snp: signed by a VLEK; under an SVSM
#   reserved          snp: firmware that uses a reserved byte
#   no-certs          snp: the host supplies no certificates; cut-certs: a broken table of them
#   race              another process writes to the same report
#   no-provider, no-report, cca      no driver; no answer; another vendor's provider
#   gpus=N            0 to 8 GPUs; 1 if not given
#   gpu-revoked, gpu-measurement     OCSP says revoked; firmware that no RIM lists
#   gpu-stale, gpu-twice             an answer to another nonce; one GPU counted as all
#   gpu-devtools, gpu-off, gpu-ppcie, gpu-simulation, gpu-oversize, no-driver      what NVML says

SIM_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
SIM_BUILD=$(realpath -m "${SIM_BUILD:-$SIM_SOURCE/../../../build/sim}")
# The digest of the guard that sim_policy allows, and of one that it does not.
SIM_GUARD=$(printf 'a1%.0s' {1..32})
# shellcheck disable=SC2034
SIM_OTHER_GUARD=$(printf 'b2%.0s' {1..32})

# sim_init DIR: a new PKI, and an SEV-SNP machine with one GPU that has loaded $SIM_GUARD.
# Sets SIM, SIM_STORE (the collateral) and SIM_ENV (for `env "${SIM_ENV[@]}" COMMAND &`).
sim_init() {
	mkdir -p "$1/tsm"
	SIM=$(realpath "$1")
	# shellcheck disable=SC2034
	SIM_STORE=$SIM/collateral
	SIM_ENV=("SIM=$SIM" "LD_PRELOAD=$SIM_BUILD/tsm.so" "LD_LIBRARY_PATH=$SIM_BUILD")
	# Without them a test would reach this machine's own configfs and NVML.
	if [[ ! -e $SIM_BUILD/tsm.so || ! -e $SIM_BUILD/libnvidia-ml.so.1 ]]; then
		echo "first: make build/sim/tsm.so build/sim/libnvidia-ml.so.1" >&2
		exit 1
	fi
	/usr/bin/python3 -B "$SIM_SOURCE/generate.py" "$SIM" || exit 1
	echo "$SIM_GUARD" >"$SIM/launch"
	sim_guard_log rtmr3 "$SIM_GUARD"
	sim_set snp
}

# sim_set SWITCH...: replaces all switches, for programs that are running too.
sim_set() {
	echo "$*" >"$SIM/switches.new"
	mv "$SIM/switches.new" "$SIM/switches"
}

# sim_run COMMAND...: on the machine. The default paths of the report folder and the logs lead into $SIM.
sim_run() { env "${SIM_ENV[@]}" "$@"; }

# sim_policy snp|tdx [launch|rtmr3|pcr|none [GPUS]]: prints a policy that the machine without switches meets.
# The binding is launch for snp and rtmr3 for tdx unless given. pcr needs sim_tpm_start.
sim_policy() {
	local binding=${2:-$([[ $1 == tdx ]] && echo rtmr3 || echo launch)}
	cat "$SIM/policy/head.yaml" "$SIM/policy/$1.yaml"
	((${3:-1} == 0)) || printf 'nvidia:\n  gpus: %d\n' "${3:-1}"
	[[ $binding == none ]] || printf 'guard:\n  binding: %s\n  digests: ["%s"]\n' "$binding" "$SIM_GUARD"
	[[ $binding != pcr ]] || printf '  pcr: 14\n  tpm_keys: ["%s"]\n' "$SIM_TPM_KEY"
}

# sim_guard_log rtmr3|pcr14 [DIGEST|off]...: starts the guard's log again, from a register of zeroes.
sim_guard_log() {
	local event
	printf 'gpuguard-log 1 %s %0*d\n' "$1" "$([[ $1 == rtmr3 ]] && echo 96 || echo 64)" 0 >"$SIM/guard.log"
	for event in "${@:2}"; do sim_guard_event "$event"; done
}

# sim_guard_event DIGEST|off: logs it as the daemon would. RTMR3 follows the log; PCR 14 is extended.
sim_guard_event() {
	local line="gpuguard.io load $1"
	[[ $1 != off ]] || line='gpuguard.io off -'
	echo "$line" >>"$SIM/guard.log"
	! grep -q '^gpuguard-log 1 pcr14 ' "$SIM/guard.log" || sim_tpm_extend "$line"
}

sim_tpm_extend() { tpm2_pcrextend -T "$SIM_TPM" "14:sha256=$(printf %s "$1" | sha256sum | cut -c-64)"; }

# sim_tpm_start: boots a swtpm, whose seeds are kept in $SIM/tpm. Sets SIM_TPM (for --tpm) and SIM_TPM_KEY.
sim_tpm_start() {
	local tpm=$SIM/tpm try
	mkdir -p "$tpm"
	swtpm socket --tpm2 --tpmstate "dir=$tpm" --flags not-need-init,startup-clear \
		--server "type=unixio,path=$tpm/socket" --ctrl "type=unixio,path=$tpm/socket.ctrl" &>"$tpm/log" &
	SIM_TPM_PID=$!
	SIM_TPM=swtpm:path=$tpm/socket
	for ((try = 0; try < 400; try++)); do
		tpm2_getrandom -T "$SIM_TPM" 1 &>/dev/null && break
		sleep 0.05
	done
	# The template of docs/attest-collect.md, by other means than the product's.
	tpm2_createprimary -Q -T "$SIM_TPM" -C e -g sha256 -G ecc256:ecdsa-sha256:null -f der -o "$tpm/key.der" \
		-a 'fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|sign' &&
		tpm2_flushcontext -T "$SIM_TPM" -t &&
		SIM_TPM_KEY=$(sha256sum <"$tpm/key.der" | cut -c-64)
}

sim_tpm_stop() {
	[[ -n ${SIM_TPM_PID:-} ]] || return 0
	kill "$SIM_TPM_PID"
	wait "$SIM_TPM_PID" || true
	SIM_TPM_PID=
}
