# shellcheck shell=bash
# The API server dies, and so does the daemon while it owes the server its requests.

must tenant_pod evict/offline
must tenant_pod isolate/offline
evicted=$(uid evict/offline) isolated=$(uid isolate/offline)
must control_plane_stop
becomes 'status says that the watch is broken' false guard .kubernetes.synced
check 'the daemon stays ready' curl -fsS "http://127.0.0.1:$METRICS_PORT/readyz"

violate evict/offline
becomes 'a pod is cut off with no API server' cut reach evict/offline
must node "kill -KILL \$(cat $GUARD/pid); pod_stop $GUARD"
must guard_start
violate isolate/offline
becomes 'so is one whose identity a new daemon read from disk' cut reach isolate/offline

must control_plane_start
becomes 'the eviction arrives after the restart' EvictionByEvictionAPI eviction evict/offline
becomes 'with its Event' '*Evicted*' reasons "$evicted"
becomes "so does the other pod's label" "$isolated" label isolate/offline
becomes 'its NetworkPolicy' "$isolated *" network_policy isolate "$isolated"
becomes 'and its Event' Isolated reasons "$isolated"
check 'a new pod is identified again' tenant_pod other/late
same 'the new list released nothing' "$(reach isolate/offline)" cut
must kubectl -n isolate label pod offline "$LABEL-"
becomes 'the label still releases' ok reach isolate/offline
must pod_delete isolate/offline
must pod_delete other/late
