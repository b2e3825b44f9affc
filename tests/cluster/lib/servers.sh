# shellcheck shell=bash
# The servers on this machine's loopback, and the guest. Each one's log and pid are in $WORK.

# This machine's loopback, as the guest sees it.
OUTSIDE=10.0.2.100

work_open() {
	WORK=$(mktemp -d)
	trap 'servers_stop; if [[ -n ${KEEP-} ]]; then echo "# logs are in $WORK"; else rm -rf "$WORK"; fi' EXIT
}

# server NAME COMMAND...
server() (
	"${@:2}" >>"$WORK/$1.log" 2>&1 </dev/null &
	echo $! >"$WORK/$1.pid"
)

# server_stop NAME [SIGNAL]
server_stop() {
	local pid
	pid=$(<"$WORK/$1.pid")
	rm "$WORK/$1.pid"
	kill "-${2:-KILL}" "$pid" 2>/dev/null || return 0
	eventually server_is_gone "$pid"
}

server_is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

servers_stop() {
	local file
	[[ ! -e $WORK/node.pid ]] || server_stop node TERM
	for file in "$WORK"/*.pid; do
		[[ ! -e $file ]] || server_stop "$(basename "$file" .pid)"
	done
}

ports_choose() {
	read -r API_PORT ETCD_PORT PEER_PORT SYSLOG_PORT WEBHOOK_PORT PROMETHEUS_PORT METRICS_PORT NODE_PORT < <(
		python3 -c 'import socket
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
print(*(s.getsockname()[1] for s in held))'
	)
}

# One self-signed certificate serves every server, and one token every client.
credentials_make() {
	TOKEN=$(openssl rand -hex 16)
	echo "$TOKEN,admin,admin,system:masters" >"$WORK/tokens.csv"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=cluster \
		-addext "subjectAltName=IP:127.0.0.1,IP:$OUTSIDE" -keyout "$WORK/key.pem" -out "$WORK/ca.crt" 2>/dev/null
	cat >"$KUBECONFIG" <<-EOT
		apiVersion: v1
		kind: Config
		current-context: test
		clusters: [{name: test, cluster: {server: "https://127.0.0.1:$API_PORT", certificate-authority: ca.crt}}]
		users: [{name: test, user: {token: "$TOKEN"}}]
		contexts: [{name: test, context: {cluster: test, user: test}}]
	EOT
	chmod 600 "$KUBECONFIG"
}

etcd_start() {
	local client=http://127.0.0.1:$ETCD_PORT peer=http://127.0.0.1:$PEER_PORT
	server etcd etcd --data-dir "$WORK/etcd" --unsafe-no-fsync --listen-client-urls "$client" \
		--advertise-client-urls "$client" --listen-peer-urls "$peer" \
		--initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
}

api_start() {
	cat >"$WORK/audit.yaml" <<-EOT
		apiVersion: audit.k8s.io/v1
		kind: Policy
		omitStages: [RequestReceived]
		rules: [{level: Metadata, userGroups: ["system:serviceaccounts:gpuguard"]}]
	EOT
	server api kube-apiserver --etcd-servers "http://127.0.0.1:$ETCD_PORT" --bind-address 127.0.0.1 \
		--secure-port "$API_PORT" --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
		--tls-cert-file "$WORK/ca.crt" --tls-private-key-file "$WORK/key.pem" \
		--token-auth-file "$WORK/tokens.csv" --authorization-mode Node,RBAC --allow-privileged \
		--service-account-issuer test --service-account-key-file "$WORK/ca.crt" \
		--service-account-signing-key-file "$WORK/key.pem" --service-cluster-ip-range 10.96.0.0/24 \
		--disable-admission-plugins TaintNodesByCondition \
		--audit-policy-file "$WORK/audit.yaml" --audit-log-path "$WORK/audit.jsonl"
	within 90 api_has_settled && api_is_ready
}

api_is_ready() { curl -fsm 5 -o /dev/null --cacert "$WORK/ca.crt" "https://127.0.0.1:$API_PORT/readyz"; }
api_has_settled() { api_is_ready || server_is_gone "$(<"$WORK/api.pid")"; }

controllers_start() {
	server controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 \
		--leader-elect=false --root-ca-file "$WORK/ca.crt" --controllers \
		daemonset,job,replicaset,disruption,garbagecollector,serviceaccount,root-ca-cert-publisher,persistentvolume-binder
}

# The controllers go too, or they would come back only after their back-off.
control_plane_stop() { server_stop controllers && server_stop api; }
control_plane_start() { api_start && controllers_start; }

receivers_start() {
	local libraries=$DEBIAN/usr/lib/x86_64-linux-gnu
	cat >"$WORK/rsyslog.conf" <<-EOT
		global(DefaultNetstreamDriverCAFile="$WORK/ca.crt" DefaultNetstreamDriverCertFile="$WORK/ca.crt"
		       DefaultNetstreamDriverKeyFile="$WORK/key.pem" maxMessageSize="128k" net.enableDNS="off")
		module(load="imtcp" StreamDriver.Name="ossl" StreamDriver.Mode="1" StreamDriver.AuthMode="anon")
		input(type="imtcp" address="127.0.0.1" port="$SYSLOG_PORT")
		template(name="fields" type="string" string="%protocol-version% %hostname% %app-name% %msg%\n")
		if \$inputname == "imtcp" then action(type="omfile" file="$WORK/syslog" template="fields")
	EOT
	server rsyslog env LD_LIBRARY_PATH="$libraries" rsyslogd -n -iNONE -M "$libraries/rsyslog" -f "$WORK/rsyslog.conf"
	server webhook python3 tests/cluster/webhook.py "$WEBHOOK_PORT" "$WORK"

	cat >"$WORK/prometheus.yaml" <<-EOT
		global: {scrape_interval: 3s, evaluation_interval: 3s}
		rule_files: ["$PWD/$CHART/files/alerts.yaml"]
		scrape_configs: [{job_name: gpuguard, static_configs: [{targets: ["127.0.0.1:$METRICS_PORT"]}]}]
	EOT
	server prometheus prometheus --config.file "$WORK/prometheus.yaml" --storage.tsdb.path "$WORK/tsdb" \
		--web.listen-address "127.0.0.1:$PROMETHEUS_PORT"
}

# node_start FOLDER [OPTION...]: boots FOLDER/main.sh.
node_start() {
	server node lab/run "${@:2}" --timeout 1200 --reach "$API_PORT" --reach "$SYSLOG_PORT" --reach "$WEBHOOK_PORT" \
		--reach "$PROMETHEUS_PORT" --publish "$METRICS_PORT:9464" --publish "$NODE_PORT:7000" \
		"$1/main.sh" "$TOKEN"
}

# cluster_start FOLDER [OPTION...]: as node_start.
cluster_start() {
	ports_choose
	credentials_make
	export WORK TOKEN OUTSIDE API_PORT NODE_PORT
	node_start "$@"
	etcd_start
	receivers_start
	control_plane_start || return
	# The first boot may have to build the guest.
	within 600 grep -q -e '^ready' -e '^lab/run: [^bi]' "$WORK/node.log" && eventually quietly node true
}
