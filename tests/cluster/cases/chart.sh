# shellcheck shell=bash
# What needs no cluster: the chart's text, the rules, the dashboard and the Containerfile.

render() { helm template gpuguard "$CHART" --namespace guard "$@" 2>&1; }
policy() { render -s templates/policy.yaml "$@" | sed '1,/policy.yaml: |/d; s/^    //'; }
valid() { policy "$@" >"$WORK/policy.yaml" && build/gpuguard check "$WORK/policy.yaml"; }
kinds() { render "$@" | sed -n 's/^kind: //p' | sort -u | xargs; }

check 'helm lint accepts it' helm lint --strict "$CHART"
check 'the default policy is valid' valid
check 'so is the KServe example' valid -f "$CHART"/examples/kserve-values.yaml
check 'and the one for OpenShift, returned to audit' valid --set openshift.enabled=true,auditOnly=true
matches 'it audits by default' "$(policy)" 'mode: audit*'
matches 'the infrastructure comes first' "$(policy -f tests/cluster/values.yaml | xargs)" \
	'*tenants: - match: namespace: - guard - kube-system - gpu-operator *name: infrastructure*name: trusted*'
matches 'it listens on loopback' "$(render)" '*--listen=127.0.0.1:9464*'
check 'it mounts nothing of the host' fails grep hostPath <<<"$(render)"
same 'a change of policy leaves the pods as they are' \
	"$(render -s templates/daemonset.yaml --set policy.mode=enforce,auditOnly=true)" "$(render -s templates/daemonset.yaml)"
same 'with responses and claims off, it only reads pods' \
	"$(render -s templates/rbac.yaml --set rbac.responses=false,rbac.claims=false | grep -o 'resources:.*')" \
	'resources: [pods], verbs: [list, watch]}'
matches 'OpenShift gets its SCC' "$(kinds --api-versions security.openshift.io/v1)" '*SecurityContextConstraints*'
check 'other clusters do not' fails grep SecurityContext <<<"$(kinds)"
matches 'the monitoring objects render' \
	"$(kinds --set monitoring.podMonitor=true,monitoring.rules=true,monitoring.dashboard=true,monitoring.labels.a=b,listen.address=::)" \
	'*PodMonitor PrometheusRule*'
matches 'a PodMonitor for loopback is refused' "$(render --set monitoring.podMonitor=true)" '*needs listen.address*'
for wrong in auditonly=true policy.mode=enforcing outputs.syslog.url=udp://a:1 listen.port=0; do
	matches "$wrong is refused" "$(render --set $wrong)" '*specifications of the schema*'
done
same "the image's tag is the program's version" "$(render | grep -m 1 -o 'image: .*')" \
	"image: \"$(build/gpuguard --version | tr ' ' :)\""

check 'promtool accepts the rules' promtool check rules "$CHART"/files/alerts.yaml
check 'the rules pass their tests' promtool test rules tests/cluster/alerts_test.yaml
jq '{groups: [{name: "panels", rules: [.panels[].targets[].expr | sub("\\$__rate_interval"; "1m") | {record: "panel", expr: .}]}]}' \
	"$CHART"/files/dashboard.json >"$WORK/panels.json"
check "promtool accepts the dashboard's queries" promtool check rules --lint=none "$WORK/panels.json"
same 'both use only documented metrics' "$(grep -oh 'gpuguard_[a-z_]*' "$CHART"/files/* | sort -u |
	grep -vxFf <(grep -o 'gpuguard_[a-z_]*' docs/outputs.md))" ''

same "the Containerfile installs the programs' libraries, and SoftHSM2" \
	"$(sed -n '/apt-get install/,/rm -rf/p' Containerfile | grep -oE '\b(lib[a-z]|zlib)[^ ]*' | sort)" \
	"$(readelf -d build/gpuguard{,-attest} | sed -n 's|.*NEEDED.*\[\(.*\)\]|*-linux-gnu/\1|p' | xargs dpkg -S |
		cut -d: -f1 | sed 's/^libc6$/libsofthsm2/' | sort -u)"
