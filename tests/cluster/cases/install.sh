# shellcheck shell=bash
# helm install, under a job that is already running.

connects() { node "exec 3<>/dev/tcp/$1" >/dev/null && echo yes || echo no; }
same 'the node reaches the API server, and not etcd beside it' \
	"$(connects "$OUTSIDE/$API_PORT") $(connects "$OUTSIDE/$ETCD_PORT") $(connects "10.0.2.2/$ETCD_PORT")" 'yes no no'

for namespace in gpuguard team other models evict isolate freeze kill; do
	must kubectl create namespace $namespace
done
must kubectl create -f - <<<'{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "lab", "labels": {"kubernetes.io/os": "linux"}}}'
must kubectl -n gpuguard create secret generic sinks --from-file "$WORK/ca.crt" --from-literal "token=$TOKEN"
must within 60 quietly kubectl -n kill get serviceaccount/default configmap/kube-root-ca.crt
must node 'mkdir -p /srv/host/{private,weights} && touch /srv/host/{private,weights}/file'

must pod other/job
must pod kube-system/csi
same 'without the guard, a pod can mount' "$(try other/job mount /mnt)" ok

must release
pass 'helm install ends with a ready pod'
pid=$(guard .pid)
matches "the daemon is in its pod's cgroup" "$(node "cat /proc/$pid/cgroup")" '0::/kubepods/burstable/pod*/*'
same 'it enforces, with nothing degraded' "$(guard '[.enforcing, .kubernetes.node, .degraded] | tojson')" '[true,"lab",[]]'
matches "helm's notes give the policy's digest" "$(helm -n gpuguard get notes gpuguard)" "*$(guard .policy_digest)*"
same 'the running job is guarded' "$(try other/job mount /mnt)" EPERM
same 'the running infrastructure is not restricted' "$(try kube-system/csi mount /mnt)" ok
matches "gpuguard status works in the guard's pod" "$(node "pod_exec $GUARD gpuguard status --json")" "*\"pid\":*$pid*"
