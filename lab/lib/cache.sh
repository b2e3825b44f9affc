# shellcheck shell=bash
# The cache: one read-only folder per build, named after the content of its inputs.

cache_open() {
	CACHE=${GPUGUARD_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpuguard-lab}
	mkdir -p -- "$CACHE" || die "cannot create the cache; set GPUGUARD_LAB_CACHE"
	CACHE=$(realpath -- "$CACHE")
	# Keeps the cache out of backups, and out of the guest if SCRIPT's folder contains it.
	[[ -e $CACHE/CACHEDIR.TAG ]] ||
		echo 'Signature: 8a477f597d28d172789f06886806bc55' >"$CACHE/CACHEDIR.TAG"
}

# cache_key PATH...: a digest of the files at and under each PATH, relative to lab/.
cache_key() {
	(cd "$LAB" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum |
		sha256sum | cut -c1-12)
}

# cache_build ENTRY BUILDER [ARG...]: unless ENTRY exists, call `BUILDER OUT ARG...` in an empty
# scratch folder, and rename OUT to ENTRY. Never call this in a condition: that would switch off
# `set -e` inside BUILDER.
cache_build() {
	local entry=$1 builder=$2 lock
	shift 2
	[[ ! -d $entry ]] || return 0

	need_host_packages cpio e2fsprogs fakeroot gcc gcc-12 kmod libc6-dev libelf1 make \
		xz-utils zstd
	exec {lock}>"$entry.lock"
	flock "$lock"
	if [[ ! -d $entry ]]; then
		say "building ${entry##*/}"
		rm -rf "$entry.new"
		mkdir "$entry.new"
		set +e
		cache_run_builder "$builder" "$entry.new" "$@" >"$entry.log" 2>&1 </dev/null
		local status=$?
		set -e
		if ((status != 0)); then
			rm -rf "$entry.new"
			tail -n 30 "$entry.log" >&2
			die "cannot build ${entry##*/}; the whole log is $entry.log"
		fi
		mv -T "$entry.new" "$entry"
		rm -f "$entry.log"
	fi
	exec {lock}>&-
}

cache_run_builder() (
	set -e
	umask 022
	# Not under the cache or TMPDIR: kbuild cannot work in a path that holds a space.
	scratch=$(mktemp -d /tmp/gpuguard-lab.XXXXXX)
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch"
	# A calling make would otherwise hand its options and compiler on to kbuild.
	unset MAKEFLAGS MFLAGS MAKELEVEL CC CFLAGS CPPFLAGS LDFLAGS
	"$@"
)
