# shellcheck shell=bash
# What the cases share. POD is NAMESPACE/NAME.

CHART=deploy/helm/gpuguard
GUARD='gpuguard/gpuguard-?????'
LABEL=gpuguard.io/contained

quietly() { "$@" &>/dev/null; }
fails() { ! "$@"; }

# within SECONDS COMMAND...
within() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || return 1
		sleep 0.3
	done
}

# becomes NAME GLOB COMMAND...: the command comes to print this.
becomes() {
	local got wanted=$2
	# shellcheck disable=SC2053
	printed() { got=$("$@" 2>&1); [[ $got == $wanted ]]; }
	within "${PATIENCE:-60}" printed "${@:3}"
	matches "$1" "$got" "$wanted"
}

# must COMMAND...: ends the run if this fails, since what follows depends on it.
must() {
	local output
	output=$("$@" 2>&1) && return
	fail "$*" "$output"
	exit 1
}

# node COMMAND: as root on the node, with the functions of node/runtime.sh.
node() {
	local reply
	reply=$(exec 3<>"/dev/tcp/127.0.0.1/$NODE_PORT" && printf '%s\0' "$TOKEN" "$*" >&3 && timeout 120 cat <&3)
	[[ $reply == *$'\1'* ]] || return 125
	printf %s "${reply%$'\1'*}"
	return "${reply##*$'\1'}"
}

kubelet() { python3 tests/cluster/kubelet.py; }

# helm_run ARG...: with the kubelet at work meanwhile.
helm_run() {
	helm --namespace gpuguard --timeout 3m "$@" &
	local pid=$!
	while kill -0 $pid 2>/dev/null; do kubelet && sleep 0.5; done
	wait $pid && kubelet
}

# release [--set KEY=VALUE]...: the test's values with these changes, once the daemon has them.
release() {
	helm_run upgrade --install --wait gpuguard $CHART -f tests/cluster/values.yaml \
		--set "outputs.syslog.url=tls://$OUTSIDE:$SYSLOG_PORT" \
		--set "outputs.webhook.url=https://$OUTSIDE:$WEBHOOK_PORT/events" "$@" &&
		within 90 guard_is_current
}

policy_digest() {
	kubectl -n gpuguard get configmap gpuguard -o 'jsonpath={.data.policy\.yaml}' | sha256sum | cut -d' ' -f1
}

guard_is_current() {
	kubelet && [[ $(guard '[.live, .kubernetes.synced, .policy_digest] | join(" ")') == "true true $(policy_digest)" ]]
}

# guard FILTER: on the daemon's status.
guard() { node 'gpuguard status --json 2>/dev/null' | jq -r "$1"; }
guard_start() { node "pod_start $GUARD && gpuguard status --wait 90"; }
guard_stop() { node "pod_stop $GUARD"; }

# get KIND NAMESPACE/NAME FILTER
get() { kubectl get "$1" -n "${2%/*}" "${2#*/}" -o json | jq -r "$3"; }
uid() { get pod "$1" .metadata.uid; }
label() { get pod "$1" ".metadata.labels[\"$LABEL\"] // \"none\""; }

# manifest POD [FILTER]: root and privileged, so that only the guard stands in its way.
manifest() {
	jq -n --arg pod "$1" '{apiVersion: "v1", kind: "Pod",
		metadata: ($pod | split("/") | {namespace: .[0], name: .[1], labels: {app: .[1]}}),
		spec: {automountServiceAccountToken: false, restartPolicy: "Never",
			volumes: [{name: "host", hostPath: {path: "/srv/host"}}],
			containers: [{name: "main", image: "busybox:1", command: ["/bin/try", "hold"],
				securityContext: {privileged: true}, volumeMounts: [{name: "host", mountPath: "/host"}]}]}}
		| '"${2:-.}"
}

# pod POD [FILTER]: creates it and starts it.
pod() { manifest "$@" | kubectl create -f - && kubelet; }
pod_delete() { kubectl delete pod -n "${1%/*}" "${1#*/}" --wait=false && kubelet; }

# try POD ACTION...: "ok", or the errno's name.
try() { node "pod_exec $1 try ${*:2}"; }
# A violation of process.fileless. Detached, since it may be frozen.
violate() { node "pod_exec --detach $1 try exec_memfd open / &>/dev/null"; }
# "ok" if it reaches a server outside the node.
reach() { node "pod_exec $1 busybox timeout 3 busybox wget -qO /dev/null http://$OUTSIDE:$PROMETHEUS_PORT/-/healthy &>/dev/null" && echo ok || echo cut; }
frozen() { node "pod_is_frozen $1" && echo frozen || echo running; }

# events CONDITION FILTER: on the last of the daemon's events that meets the condition.
events() { node 'cat /var/log/gpuguard/events.jsonl' | jq -rs "map(select($1)) | last // empty | $2"; }

# reasons UID: those of a pod's Kubernetes Events, sorted.
reasons() {
	kubectl get events -A --field-selector "involvedObject.uid=$1" -o json | jq -r '[.items[].reason] | unique | join(" ")'
}

# network_policy NAMESPACE UID: what it selects and does, or "none".
network_policy() {
	kubectl get networkpolicies -n "$1" -o json | jq -r --arg name "gpuguard-$2" --arg key "$LABEL" '
		[.items[] | select(.metadata.name == $name).spec |
		 "\(.podSelector.matchLabels[$key]) \(.policyTypes | sort | join(",")) \(.ingress + .egress | length) rules"][0] // "none"'
}

# eviction POD: "EvictionByEvictionAPI" or "none". The pod stays until the kubelet's next turn.
eviction() { get pod "$1" '[.status.conditions[]? | select(.type == "DisruptionTarget").reason][0] // "none"'; }

# tenant_pod POD: returns once the daemon has identified it, which ends its leave to mount.
tenant_pod() {
	is_identified() { [[ $(try "$1" mount /mnt) == EPERM ]]; }
	pod "$1" && within 30 is_identified "$1"
}
