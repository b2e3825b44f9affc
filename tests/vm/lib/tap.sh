# shellcheck shell=bash
# Results, as "ok - NAME" and "not ok - NAME" lines.

pass() { echo "ok - $SUBJECT: $1"; }

# fail NAME [DETAIL...]
fail() {
	echo "not ok - $SUBJECT: $1"
	printf '%s\n' "${@:2}" | while IFS= read -r line; do echo "#   $line"; done
}

# check NAME COMMAND...: the command succeeds.
check() {
	local output
	if output=$("${@:2}" 2>&1); then pass "$1"; else fail "$1" "${*:2}" "$output"; fi
}

# same NAME ACTUAL EXPECTED
same() {
	if [[ $2 == "$3" ]]; then pass "$1"; else fail "$1" "got:      $2" "expected: $3"; fi
}

# matches NAME ACTUAL GLOB
matches() {
	# shellcheck disable=SC2053
	if [[ $2 == $3 ]]; then pass "$1"; else fail "$1" "got:      $2" "expected: $3"; fi
}

# eventually COMMAND...: retries for up to 20 s.
eventually() {
	local deadline=$((SECONDS + 20))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.05
	done
}
