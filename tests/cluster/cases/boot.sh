# shellcheck shell=bash
# A cold boot with the API server down. Each pod's attempt is its first instruction.

# first POD ACTION...
first() { pod "$1" ".spec.containers[0].command = (\"/bin/try ${*:2}\" | split(\" \")) | .spec.restartPolicy = \"Always\""; }
# boot POD: what it prints.
boot() { node ": >/var/log/pods/${1/\//_}; pod_start $1; until [[ -s $1/exit ]]; do sleep 0.05; done; pod_log $1"; }

must first kube-system/known mount /mnt
must first other/known mount /mnt
must tenant_pod other/last
must guard_stop
must first kube-system/driver mount /mnt
must first other/unknown open /host/private/file
must first other/fileless exec_memfd open /

must control_plane_stop
must node node_reboot
same 'nothing is enforced before the guard starts' "$(node pins) $(boot other/unknown) $(boot other/fileless)" 'none ok ok'
check 'the guard starts with no API server' guard_start
becomes 'it is ready' '' curl -fsSo /dev/null "http://127.0.0.1:$METRICS_PORT/readyz"
same 'and enforcing' "$(guard '"\(.enforcing) \(.kubernetes.synced)"')" 'true false'

same 'a known infrastructure pod comes up' "$(boot kube-system/known)" ok
same 'so does one that the daemon has never seen' "$(boot kube-system/driver)" ok
becomes 'which is audited' 'unidentified audited' events '.rule == "privilege.escalation"' '"\(.tenant) \(.verdict)"'
same "a known tenant's pod may not do the same" "$(boot other/known)" EPERM
same 'an unknown pod cannot reach private files' "$(boot other/unknown)" EPERM
same 'nor run a program from memory' "$(boot other/fileless)" EPERM
must node 'for pod in other/job kube-system/csi models/llama; do pod_start $pod; done'
same 'the owner reaches its files' "$(try models/llama open /host/private/file)" ok
same 'a claim is still private' "$(try other/job open /host/weights/file)" EPERM

must control_plane_start
becomes 'the daemon finds the API server when it returns' true guard .kubernetes.synced
must kubectl delete pods --wait=false -A -l 'app in (known, last, driver, unknown, fileless)'
must kubelet
