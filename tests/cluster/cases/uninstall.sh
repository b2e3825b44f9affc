# shellcheck shell=bash
# helm uninstall while enforcing, with the daemon dead and a pod frozen.

must tenant_pod freeze/left
violate freeze/left
must within 30 node 'pod_is_frozen freeze/left'
must guard_stop
same 'the policy holds with no daemon' "$(try other/job open /host/private/file)" EPERM

check 'helm uninstall succeeds' helm_run uninstall gpuguard --wait
same 'no pin remains' "$(node pins)" none
same 'access returns' "$(try other/job open /host/private/file) $(try other/job mount /mnt)" 'ok ok'
same 'no pod stays frozen' "$(frozen freeze/left)" running
left() {
	kubelet
	kubectl get -A -l app.kubernetes.io/name=gpuguard -o name \
		daemonsets,pods,jobs,configmaps,secrets,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies
}
becomes 'only the key is left' secret/gpuguard-key left
