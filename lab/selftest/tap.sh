# shellcheck shell=bash
# Result lines for the self-tests.

failures=0

# check NAME COMMAND...: the command's output is shown only if it fails.
check() {
	local name=$1 output
	shift
	if output=$("$@" 2>&1); then
		echo "ok - $name"
	else
		echo "not ok - $name"
		[[ -z $output ]] || echo "# ${output//$'\n'/$'\n# '}"
		failures=$((failures + 1))
	fi
}

# same GOT WANT
same() {
	[[ $1 == "$2" ]] || { echo "got '$1', want '$2'" && return 1; }
}

finish() {
	exit $((failures > 0))
}
