# shellcheck shell=bash
# Messages, option checks and host packages.

# Chosen like timeout(1)'s, so that they rarely collide with a script's own status.
readonly EXIT_USAGE=2 EXIT_LAB_FAILED=125

# mke2fs and depmod live here, which an ordinary user's PATH leaves out.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf 'lab/%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit "$EXIT_LAB_FAILED"
}

usage_error() {
	say "$@"
	usage >&2
	exit "$EXIT_USAGE"
}

# need_value OPTION [VALUE...]
need_value() {
	(($# >= 2)) || usage_error "$1 needs a value"
}

# need_choice OPTION VALUE CHOICE...
need_choice() {
	local option=$1 value=$2 choice
	shift 2
	for choice; do
		[[ $value != "$choice" ]] || return 0
	done
	usage_error "$option is '$value', but must be one of: $*"
}

# need_number OPTION VALUE MIN MAX
need_number() {
	if [[ ! $2 =~ ^[1-9][0-9]{0,8}$ ]] || (($2 < $3 || $2 > $4)); then
		usage_error "$1 is '$2', but must be a whole number from $3 to $4"
	fi
}

# need_host_packages PACKAGE...: install those that are missing.
need_host_packages() {
	local installed package missing=() as_root=() log
	installed=$(dpkg-query -Wf '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null) || true
	for package; do
		[[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	say "installing ${missing[*]}"
	((EUID == 0)) || as_root=(sudo)
	# One unreachable source fails the update, yet the others may hold all that is needed.
	log=$("${as_root[@]}" apt-get update 2>&1) || true
	log+=$("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y \
		-o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" \
		2>&1 </dev/null) || die "cannot install ${missing[*]}:"$'\n'"$log"
}
