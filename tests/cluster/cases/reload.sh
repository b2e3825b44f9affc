# shellcheck shell=bash
# Changes of values that reach the running daemon.

pid=$(guard .pid)
must tenant_pod evict/spared
id=$(uid evict/spared)

must release --set policy.responses.dry_run=true
same 'a dry run still denies' "$(try evict/spared exec_memfd open /)" EPERM
becomes 'it posts an Event' DryRun reasons "$id"
same 'and does nothing else' \
	"$(label evict/spared) $(network_policy evict "$id") $(eviction evict/spared) $(reach evict/spared)" 'none none none ok'

must release --set auditOnly=true
same 'auditOnly lets the violation through' "$(try evict/spared exec_memfd open /)" ok
becomes 'and reports it' audited events ".pod.uid == \"$id\" and .rule == \"process.fileless\"" .verdict
same 'with no response' "$(label evict/spared) $(guard .enforcing)" 'none false'

must release
same 'enforcement comes back' "$(try other/job open /host/private/file)" EPERM
digest=$(guard .policy_digest)
must helm_run upgrade gpuguard "$CHART" --reuse-values --set policy.respond=shrug
becomes 'a bad policy is refused by line' '*policy.yaml:*shrug*' node "pod_log $GUARD"
same 'and the last one stays' "$(guard .policy_digest) $(try other/job open /host/private/file)" "$digest EPERM"
must release
same 'one daemon took every change' "$(guard .pid)" "$pid"
must pod_delete evict/spared
