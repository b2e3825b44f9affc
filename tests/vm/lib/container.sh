# shellcheck shell=bash
# Containers under the real runc and crun. $RUNTIME says which.

RUNTIME=runc
BUNDLE=/srv/bundle
ROOTFS=$BUNDLE/rootfs

# image_make DIR: busybox and try, both static.
image_make() {
	mkdir -p "$1"/{bin,etc,lib,tmp,run,data} /srv/host
	cp /bin/busybox /usr/local/bin/try "$1/bin/"
	ln -sf busybox "$1/bin/sh"
}

# json_list WORD...: the words hold no quote or backslash.
json_list() {
	local IFS=, words=("${@/#/\"}")
	echo "[${words[*]/%/\"}]"
}

# volume SOURCE TARGET: an entry for $MOUNTS.
volume() { echo ",{\"source\":\"$1\",\"destination\":\"$2\",\"type\":\"bind\",\"options\":[\"rbind\"]}"; }

# hook STAGE PROGRAM [ARG...]: an entry for $HOOKS. With no $HOOK_ENV, runc passes on the image's.
hook() { echo "\"$1\":[{\"path\":\"$2\",\"args\":$(json_list "${@:2}")${HOOK_ENV:+,\"env\":[$HOOK_ENV]}}]"; }

# bundle COMMAND...: writes the configuration. $CGROUP, $MOUNTS, $HOOKS, $IMAGE_ENV, $CAPS,
# $ANNOTATIONS, $PID_NAMESPACE and $LINUX add to it.
bundle() {
	local caps="[\"CAP_DAC_OVERRIDE\",\"CAP_KILL\"${CAPS:+,$CAPS}]"
	mkdir -p "$BUNDLE"
	cat >"$BUNDLE/config.json" <<-EOT
		{"ociVersion":"1.0.2","root":{"path":"$ROOTFS"},"hooks":{${HOOKS-}},"annotations":{${ANNOTATIONS-}},
		"process":{"args":$(json_list "$@"),"cwd":"/","user":{"uid":0,"gid":0},
		"env":["PATH=/usr/local/bin:/usr/bin:/bin"${IMAGE_ENV:+,$IMAGE_ENV}],
		"capabilities":{"bounding":$caps,"effective":$caps,"permitted":$caps}},
		"mounts":[{"destination":"/proc","type":"proc","source":"proc"},
		{"destination":"/dev","type":"tmpfs","source":"tmpfs"},
		{"destination":"/sys","type":"sysfs","source":"sysfs","options":["ro"]}${MOUNTS-}],
		"linux":{${LINUX-}${CGROUP:+\"cgroupsPath\":\"$CGROUP\",}
		"namespaces":[${PID_NAMESPACE-{\"type\":\"pid\"\},}{"type":"mount"},{"type":"uts"}]}}
	EOT
}

# container ID COMMAND...: runs it to its end. $RUN_OPTIONS are the runtime's.
container() {
	bundle "${@:2}"
	# shellcheck disable=SC2086
	"$RUNTIME" run --bundle "$BUNDLE" ${RUN_OPTIONS-} "$1"
}

# container_start ID COMMAND...: leaves it running, with its first process in $SPAWNED.
container_start() {
	RUN_OPTIONS="--detach --pid-file /run/test/container.pid" container "$@" >/dev/null 2>&1 </dev/null
	SPAWNED=$(</run/test/container.pid)
}

container_remove() {
	local id
	for id; do "$RUNTIME" delete --force "$id"; done
}

# Everything new but the records of hooks.
alerts() {
	events_settle
	events_new | grep -v '"rule":"hook.run"' || true
}

# quietly NAME COMMAND...: prints "ok", and raises no alert.
quietly() {
	events_mark
	same "$1" "$("${@:2}" 2>&1)$(alerts)" ok
}

# alerted NAME OUTPUT TENANT RULE VERDICT TEXT COMMAND...: OUTPUT is a glob.
alerted() {
	local got
	events_mark
	got=$("${@:7}" 2>&1)
	# shellcheck disable=SC2053
	if [[ $got != $2 ]]; then
		fail "$1" "got $got, expected $2" "$(events_new)"
	elif ! eventually event_exists "$3" "$4" "$5" "$6"; then
		fail "$1" "no $5 $4 event of $3 with $6" "$(events_new)"
	else
		pass "$1"
	fi
}
