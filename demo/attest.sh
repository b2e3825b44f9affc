#!/usr/bin/env bash
# `make demo-attest`: seal, attest, release and unseal, on a simulated machine with a test PKI.
# Exits 1 if any step does not end as the story says.
# shellcheck source-path=SCRIPTDIR
set -u
cd "$(dirname "$0")/.." || exit
. tests/attest/sim/lib.sh

PATH=$PWD/build:$PATH
client=$PWD/tests/attest/sim/client.py
work=$(mktemp -d -p /dev/shm) || exit
broker='' surprises=0
trap '[[ -z $broker ]] || kill "$broker"; rm -rf "$work"' EXIT
cp demo/policy.yaml "$work/guard.yaml"
cd "$work" || exit

chapter() { printf '\n== %s\n' "$1"; }

# step works|CAUSE DESCRIPTION COMMAND...: it succeeds, or it fails and names the cause.
step() {
	local output status
	printf '\n%s\n  $ %s\n' "$2" "${*:3}"
	output=$("${@:3}" 2>&1)
	status=$?
	[[ -z $output ]] || echo "  ${output//$'\n'/$'\n'  }"
	[[ ($1 == works && $status == 0) || ($status != 0 && $output == *"$1"*) ]] && return
	echo "  UNEXPECTED: the story says: $1"
	surprises=$((surprises + 1))
}

unseal() { sim_run gpuguard-attest unseal --broker "$url" --ca store/ca.crt "$@"; }
cheat() { sim_run /usr/bin/python3 -B "$client" default/key/model --broker "$url" --ca store/ca.crt --program gpuguard-attest --tee tdx --trick "$1"; }

chapter 'A SIMULATED TDX machine with one GPU, whose evidence is signed by a test PKI'
SIM_GUARD=$(gpuguard digest guard.yaml) || exit
sim_init sim
sim_set tdx
sim_policy tdx >reference.yaml
cat reference.yaml
mkdir model
head -c 8M /dev/urandom >model/model.safetensors
echo '{"architectures": ["Demo"]}' >model/config.json

chapter 'The owner seals a model'
gpuguard-attest broker init --store production >/dev/null || exit
step test 'A production broker cannot trust that PKI' gpuguard-attest broker add model --store production --policy reference.yaml
step works 'So the demo makes a test broker' gpuguard-attest broker init --store store --test --name 127.0.0.1
step works 'with a key, wrapped under SoftHSM2' gpuguard-attest broker add model --store store --policy reference.yaml
step works 'and seals the model' gpuguard-attest seal --key model --store store model model.sealed

port=$(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
url=https://127.0.0.1:$port
gpuguard-attest broker serve --store store --listen "$port" --collateral "$SIM_STORE" &>broker.log &
broker=$!
until grep -qs https:// broker.log; do
	kill -0 $broker 2>/dev/null || { cat broker.log && exit 1; }
	sleep 0.05
done

chapter 'The machine attests, and gets the key'
step works 'It unseals into memory' unseal model.sealed plain
step works 'The model is whole' diff -r model plain

chapter 'A machine that deviates gets nothing'
sed -i 's/^mode: enforce/mode: audit/' guard.yaml
sim_guard_event "$(gpuguard digest guard.yaml)"
step guard.digest "The guard's policy was changed to audit" unseal model.sealed refused
sim_guard_event "$SIM_GUARD"
step nonce "An earlier session's answer is replayed" cheat replay
step nvidia.nonce "The GPU's evidence is from another challenge" cheat swap-gpus
SIM_SWITCHES='tdx debug' step tdx.debug 'The host can debug the guest' unseal model.sealed refused
SIM_SWITCHES='tdx revoked' step revoked "The CPU's certificate is revoked" unseal model.sealed refused
SIM_SWITCHES='tdx old-tcb' step tdx.tcb_status 'The firmware is out of date' unseal model.sealed refused
step works 'None of them left plaintext' test ! -e refused
step works 'The sound machine still gets it' unseal model.sealed again

chapter "The broker's audit log"
jq -r '[.event, .decision, .key // empty, (.reasons[0]? // empty)] | join("  ")' store/audit.log | cut -c-150
((surprises == 0))
