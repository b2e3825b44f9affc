# shellcheck shell=bash
# Pods as tenants.

must kubectl create -f - <<<"$(manifest team/server '{apiVersion: "apps/v1", kind: "ReplicaSet", metadata,
	spec: {selector: {matchLabels: .metadata.labels}, template: {metadata: {labels: .metadata.labels},
	spec: (.spec | del(.restartPolicy))}}}')"
server() { kubelet && node 'ls -d team/server-*'; }
must eventually server
server=$(server)
identity() {
	try "$server" exec_memfd open / >/dev/null
	events '.pod.namespace == "team" and .rule == "process.fileless"' \
		'"\(.node) \(.pod.namespace)/\(.pod.name) \(.pod.uid) \(.pod.owner.kind)/\(.pod.owner.name) \(.container.image)"'
}
becomes 'events carry the pod, its owner and its image' "lab $server $(uid "$server") ReplicaSet/server busybox:1" identity

must pod team/trusted '.metadata.labels.tier = "trusted"'
must pod other/pretender '.metadata.labels += {tier: "trusted", "app.kubernetes.io/name": "gpuguard"} | .spec.hostPID = true'
becomes 'a label earns no privilege in another namespace' EPERM try other/pretender mount /mnt
same "the same label does in the entry's namespace" "$(try team/trusted mount /mnt)" ok
same 'a pod there without the label is refused' "$(try "$server" mount /mnt)" EPERM

same 'two pods of one tenant are kept apart' "$(try other/pretender signal "$(node 'cat other/job/pid')" 18)" EPERM
same 'a pod reaches its own processes' "$(try other/pretender signal "$(node 'cat other/pretender/pid')" 18)" ok

must kubectl create -f - <<-EOT
	apiVersion: v1
	kind: PersistentVolume
	metadata: {name: disk}
	spec:
	  capacity: {storage: 1Gi}
	  accessModes: [ReadWriteOnce]
	  local: {path: /srv/host/weights}
	  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
	---
	apiVersion: v1
	kind: PersistentVolumeClaim
	metadata: {namespace: models, name: weights}
	spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk}
EOT
same 'a volume that no pod has claimed is open' "$(try other/job open /host/weights/file)" ok
must pod models/llama '.spec.volumes += [{name: "weights", persistentVolumeClaim: {claimName: "weights"}}] |
	.spec.containers[0].volumeMounts += [{name: "weights", mountPath: "/weights"}]'
becomes 'a claim in files.private is closed to other pods' EPERM try other/job open /host/weights/file
same 'and open to its own' "$(try models/llama open /weights/file)" ok

checkpoint=$(jq -nc --arg uid "$(uid models/llama)" '{Data: {PodDeviceEntries: [{PodUID: $uid,
	ContainerName: "main", ResourceName: "nvidia.com/gpu", DeviceIDs: {"0": ["GPU-00000000-0000-4000-8000-000000000001"]}}]}, Checksum: 1}')
must node "cd /var/lib/kubelet/device-plugins && echo '$checkpoint' >.new && mv .new kubelet_internal_checkpoint"
becomes 'a pod is refused a GPU that the kubelet did not assign' EPERM try models/llama open /dev/nvidia0
becomes 'and opens the one that it did' ok try models/llama open /dev/nvidia1

must kubectl delete -n team replicaset/server pod/trusted --wait=false
must pod_delete other/pretender
