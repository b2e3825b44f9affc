# shellcheck shell=bash
# The service account has what the daemon used in the cases before this one, and no more.

account=system:serviceaccount:gpuguard:gpuguard
# requests CONDITION: the daemon's, from the API server's audit log.
requests() {
	jq -r --arg account $account 'select(.user.username == $account and .objectRef and '"$1"') |
		"\(.verb) \([.objectRef.resource, .objectRef.subresource // empty] | join("/"))"' "$WORK/audit.jsonl" | sort -u
}
same 'every right was used' "$(requests true)" "$(get clusterrole /gpuguard '.rules[] | "\(.verbs[]) \(.resources[])"' | sort)"

token=$(node "cat $GUARD/volumes/projected/kube-api-access-*/token")
as_daemon() { kubectl --token "$token" "$@" 2>&1; }
# refused NAME GLOB ARG...
refused() { matches "it cannot $1" "$(as_daemon "${@:3}")" "$2"; }
network() {
	printf '%s\n' 'apiVersion: networking.k8s.io/v1' 'kind: NetworkPolicy' \
		"metadata: {namespace: other, name: $1}" "spec: {$2}"
}
contained="podSelector: {matchLabels: {$LABEL: nobody}}"
must kubectl create -f - <<<"$(manifest other/remote '.spec.nodeName = "elsewhere"')"
must kubectl create -f - <<<"$(network theirs 'podSelector: {}')"

check 'it can set its label' as_daemon -n other patch pod job --dry-run=server -p "metadata: {labels: {$LABEL: x}}"
check 'and create its NetworkPolicy' as_daemon create --dry-run=server -f - <<<"$(network gpuguard-x "$contained")"
refused 'read its own key' '*Forbidden*' -n gpuguard get secret gpuguard-key
refused 'change its policy' '*Forbidden*' -n gpuguard patch configmap gpuguard -p '{}'
refused 'create a pod' '*Forbidden*' create -f - <<<"$(manifest other/new)"
refused 'delete a pod past its budget' '*Forbidden*' -n other delete pod job
refused "change a pod's image" '*only the label*' -n other set image pod/job main=other:1
refused 'set another label' '*only the label*' -n other label pod job tier=trusted
refused 'remove another label' '*only the label*' -n other label pod job app-
refused "label another node's pod" '*its own node*' -n other label pod remote "$LABEL=x"
refused "delete another's NetworkPolicy" '*its own NetworkPolicies*' -n other delete networkpolicy theirs
refused 'open the network' '*only cut off*' create -f - <<<"$(network gpuguard-x "$contained, ingress: [{}]")"
refused 'cut off a namespace' '*only cut off*' create -f - <<<"$(network gpuguard-x 'podSelector: {}')"
