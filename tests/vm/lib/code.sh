# shellcheck shell=bash
# GPU libraries and the code that they load.

SAMPLES=/usr/local/bin

# The daemon parses in the background.
monitor_is_idle() { [[ $(gpuguard status --json) == *'"parsing":0'* ]]; }

# stand_in PATH: puts the stand-in library there, and waits until a tenant's use has had it probed.
stand_in() {
	install -D "$SAMPLES/stand_in.so" "$1"
	library_probe "$1"
}

library_probe() {
	as audit cudacall "$1" >/dev/null
	eventually monitor_is_idle
}

# activity TENANT FILTER
activity() { gpuguard top --once --json | jq -c ".tenants[] | select(.name == \"$1\") | $2"; }

activity_is() { [[ $(activity "$1" "$2") == "$3" ]]; }

# shows NAME TENANT FILTER VALUE: sooner or later.
shows() {
	eventually activity_is "${@:2}"
	same "$1" "$(activity "$2" "$3")" "$4"
}

# raises NAME TENANT RULE VERDICT TEXT COMMAND...: run by the host.
raises() {
	events_mark
	"${@:6}" &>/dev/null
	if eventually event_exists "${@:2:4}"; then pass "$1"; else fail "$1" "no $4 $3 event with $5" "$(events_new)"; fi
}
