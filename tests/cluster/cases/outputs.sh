# shellcheck shell=bash
# The daemon's events and metrics, as real receivers got them.

try other/job symlink x /host/private/for-the-siem >/dev/null
find_event() { events '.rule == "file.private" and (tojson | contains("for-the-siem"))' .id | grep .; }
must eventually find_event
id=$(find_event)
received() { grep -F "$id" "$WORK/syslog" | sed 's/{.*//' && grep -F "$id" "$WORK/syslog" | grep -o '{.*' | jq -r '.pod.name'; }
becomes 'rsyslog receives the event, over TLS and as RFC 5424' $'1 lab gpuguard *\njob' received
posted() { grep -F "$id" "$WORK/webhook" | jq -rs '[.. | objects | .class_uid // empty] | unique | join(" ")'; }
becomes "the webhook receives it as OCSF, with the Secret's token" 2004 posted

metrics() { curl -fsS "http://127.0.0.1:$METRICS_PORT/metrics"; }
check 'promtool accepts the metrics' promtool check metrics <<<"$(metrics)"
query() { curl -fsS "http://127.0.0.1:$PROMETHEUS_PORT/api/v1/query" --data-urlencode "query=$1" | jq -r ".data.result | $2"; }
becomes "Prometheus has the policy's digest" "$(policy_digest)" query gpuguard_policy_info '.[].metric.digest'
becomes 'and the denials' 1 query 'gpuguard_events_total{tenant="containers", rule="file.private", verdict="denied"} > 0' length
becomes "the chart's alert fires for them" firing \
	query 'ALERTS{alertname="GpuguardViolation", tenant="containers", rule="file.private"}' '.[].metric.alertstate'
for panel in 'Nodes live' 'Nodes enforcing' 'Policies in force'; do
	same "the dashboard's \"$panel\" reads 1" "$(query "$(jq -r --arg title "$panel" \
		'.panels[] | select(.title == $title).targets[0].expr | sub("\\$node"; ".*")' "$CHART"/files/dashboard.json)" '.[].value[1]')" 1
done
