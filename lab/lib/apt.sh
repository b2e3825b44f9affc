# shellcheck shell=bash
# Fetching Debian packages through a private apt state in the current folder. It needs no root,
# is never stale, and leaves the machine's own lists and packages alone.

# apt_open [COMPONENT...]: read the machine's sources, with each COMPONENT added beside main.
apt_open() {
	local list parts file
	eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
	mkdir -p apt/{sources,lists/partial,cache/archives/partial}
	: >apt/status
	for file in "$list" "$parts"/*.list "$parts"/*.sources; do
		[[ -f $file ]] || continue
		sed -E "/^[[:space:]]*(deb[[:space:]]|Components:)/I s/[[:space:]]main([[:space:]]|\$)/ main $* /" \
			"$file" >"apt/sources/${file##*/}"
	done
	APT_OPTIONS=(
		-o Dir::Etc::SourceList=/dev/null
		-o "Dir::Etc::SourceParts=$PWD/apt/sources"
		-o "Dir::State::Lists=$PWD/apt/lists"
		-o "Dir::State::status=$PWD/apt/status"
		-o "Dir::Cache=$PWD/apt/cache"
		-o Dir::Cache::pkgcache=pkgcache.bin
		-o Acquire::Languages=none
		-o Acquire::Retries=3
		-o quiet=2
		-o "APT::Sandbox::User=$(id -un)"
	)
	# One unreachable source fails the update, yet the others may hold all that is needed.
	apt-get "${APT_OPTIONS[@]}" update || true
}

# apt_dependency PACKAGE REGEX: the first direct dependency whose name matches.
apt_dependency() {
	apt-cache "${APT_OPTIONS[@]}" depends --important "$1" |
		awk -v name="^$2" '$2 ~ name && !found++ { print $2 } END { exit !found }'
}

# apt_unpack DIR PACKAGE[=VERSION]...: these packages alone.
apt_unpack() {
	local dir=$1 deb
	shift
	apt-get "${APT_OPTIONS[@]}" download "$@"
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}

# apt_download_closure PACKAGE...: these and all they depend on, into apt/cache/archives.
apt_download_closure() {
	apt-get "${APT_OPTIONS[@]}" install -y --download-only --no-install-recommends "$@"
}
