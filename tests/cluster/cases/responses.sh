# shellcheck shell=bash
# From a violation in a pod to what the cluster sees.

must tenant_pod evict/first
must tenant_pod evict/bystander
id=$(uid evict/first)
violate evict/first
becomes 'a violation leads to the eviction' EvictionByEvictionAPI eviction evict/first
same 'the label' "$(label evict/first)" "$id"
same 'the NetworkPolicy' "$(network_policy evict "$id")" "$id Egress,Ingress 0 rules"
becomes 'and the Event' '*Evicted*' reasons "$id"
evidence=$(events ".pod.uid == \"$id\" and .response.evidence" .response.evidence)
check 'the evidence is on the node' node "test -s '$evidence'"
same 'another pod of the tenant is untouched' \
	"$(label evict/bystander) $(eviction evict/bystander) $(reach evict/bystander)" 'none none ok'
must kubelet
becomes 'the NetworkPolicy goes with the pod' none network_policy evict "$id"

# blocked POD: violates under a budget that allows no disruption.
blocked() {
	id=$(uid "$1")
	must kubectl -n evict create poddisruptionbudget keep --selector "app=${1#*/}" --min-available 1
	violate "$1"
	must within 60 eval '[[ $(reasons "$id") == *EvictionBlocked* ]]'
}

blocked evict/bystander
same "a budget's refusal leaves the pod there, labelled and cut off" \
	"$(eviction evict/bystander) $(label evict/bystander) $(reach evict/bystander)" "none $id cut"
same 'status shows the eviction as pending' "$(guard '[.contained[].evicting] | tojson')" '[true]'
must kubectl -n evict delete poddisruptionbudget keep
becomes 'the eviction follows once the budget allows it' EvictionByEvictionAPI eviction evict/bystander

# The daemon comes back to an eviction that is still due, under a name that is now another pod's.
must tenant_pod evict/twin
blocked evict/twin
must guard_stop
must pod_delete evict/twin
must kubectl -n evict delete poddisruptionbudget keep
must pod evict/twin
must guard_start
becomes "a deleted pod's containment ends" 0 guard '.contained | length'
becomes 'and its NetworkPolicy goes, though the daemon missed the deletion' none network_policy evict "$id"
same 'a new pod of the same name is not hit' \
	"$(label evict/twin) $(eviction evict/twin) $(reach evict/twin) $(reasons "$(uid evict/twin)")" 'none none ok '

must tenant_pod isolate/chatty
id=$(uid isolate/chatty)
same 'a pod reaches the network' "$(reach isolate/chatty)" ok
violate isolate/chatty
becomes 'isolate labels it' "$id" label isolate/chatty
becomes 'creates the NetworkPolicy' "$id *" network_policy isolate "$id"
same 'and cuts it off, without evicting it' "$(reach isolate/chatty) $(eviction isolate/chatty)" 'cut none'
must node 'pod_stop isolate/chatty && pod_start isolate/chatty'
same 'a restarted container is still cut off' "$(reach isolate/chatty)" cut
must kubectl -n isolate label pod chatty "$LABEL-"
becomes 'removing the label restores the network' ok reach isolate/chatty
becomes 'and removes the NetworkPolicy' none network_policy isolate "$id"
becomes 'both steps are Events' 'Isolated Released' reasons "$id"

must tenant_pod freeze/busy
id=$(uid freeze/busy)
violate freeze/busy
becomes 'freeze stops the pod' frozen frozen freeze/busy
becomes 'and labels it' "$id" label freeze/busy
check "gpuguard release works from the guard's pod" node "pod_exec $GUARD gpuguard release --pod freeze/busy"
becomes 'it thaws the pod' running frozen freeze/busy
becomes 'and removes the label' none label freeze/busy
becomes 'both steps are Events' 'Frozen Released' reasons "$id"

must tenant_pod kill/doomed
violate kill/doomed
becomes 'kill-container ends the container' 137 node 'cat kill/doomed/exit'
becomes 'with an Event' Killed reasons "$(uid kill/doomed)"
must pod_delete kill/doomed
