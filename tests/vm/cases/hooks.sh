# shellcheck shell=bash
# Each class of fault in the NVIDIA Container Toolkit's CVEs, with a stand-in hook. The marker appears
# with the hook rules off, and does not with only the rule that is under test on.

marker=/srv/host/marker
mkdir -p /srv/{volume,image/lower,image/upper,image/work} "$ROOTFS" /srv/host/{secret,point}
image_make /srv/image/lower
cp /usr/local/bin/marker.so /srv/image/lower/
cp /usr/local/bin/marker.so /srv/volume/
ln -s /srv/host /srv/image/lower/out
touch /srv/host/secret/token
cp /usr/local/bin/try /srv/host/ldconfig
MOUNTS=$(volume /srv/volume /data)

policy <<<'{version: 1, hooks: {mode: off}}'
modprobe overlay
mount -t overlay -o lowerdir=/srv/image/lower,upperdir=/srv/image/upper,workdir=/srv/image/work overlay "$ROOTFS"

# Each case sets up one start, and says what its container does.
preload() {
	HOOK_ENV="\"LD_PRELOAD=$1\"" && HOOKS=$(hook "${2:-createContainer}" /bin/true)
}
case_inherited_preload() {
	[[ $RUNTIME == runc ]] || { preload "$ROOTFS/marker.so" && return; }
	IMAGE_ENV='"LD_PRELOAD=./marker.so"' HOOKS=$(hook createContainer /bin/true)
}
case_prestart_preload() { preload "$ROOTFS/marker.so" prestart; }
case_audit_library() { HOOK_ENV="\"LD_AUDIT=$ROOTFS/marker.so\"" && HOOKS=$(hook createContainer /bin/true); }
case_layer_preload() { preload /srv/image/lower/marker.so; }
case_volume_preload() { preload "$ROOTFS/data/marker.so"; }
case_image_ldconfig() { HOOKS=$(hook prestart /bin/sh -c "$ROOTFS/bin/try mark $marker"); }
case_image_ldconfig_copied() { HOOKS=$(hook createContainer /usr/local/bin/try exec_copy "$ROOTFS/bin/try" mark $marker); }
case_mount_point() { HOOKS=$(hook prestart /usr/bin/touch "$ROOTFS/out/marker"); }
case_symlink() { HOOKS=$(hook createContainer /bin/ln -s anything "$ROOTFS/out/marker"); }
case_folder() { HOOKS=$(hook createContainer /bin/mkdir "$ROOTFS/out/marker"); }
case_ldcache() { HOOKS=$(hook createContainer /bin/sh -c "echo cache >$ROOTFS/etc/new && mv $ROOTFS/etc/new $ROOTFS/out/marker"); }
case_host_volume() {
	MOUNTS+=$(volume /srv/host /etc/ld.so.conf.d)
	HOOKS=$(hook createContainer /usr/bin/touch "$ROOTFS/etc/ld.so.conf.d/marker")
}
case_poststop() { HOOKS=$(hook poststop /usr/bin/touch "$ROOTFS/out/marker"); }
case_host_program() {
	# The host's program is reachable from inside, as when it ran there uncopied.
	exec 3</srv/host/ldconfig
	RUN_OPTIONS='--preserve-fds 1' inside=(try write /proc/self/fd/3 marker)
	appeared() { tail -c 6 /srv/host/ldconfig | grep -q marker && truncate -s -6 /srv/host/ldconfig; }
}
case_bind_source() {
	HOOKS=$(hook createContainer /usr/local/bin/try bind "$ROOTFS/out" "$ROOTFS/lib")
	inside=(try mark /lib/marker)
}
case_legacy_bind_source() {
	HOOKS=$(hook prestart /work/hooks/enter try bind "$ROOTFS/out" "$ROOTFS/lib")
	inside=(try mark /lib/marker)
}
case_mount_target() {
	HOOKS=$(hook prestart /usr/local/bin/try mount "$ROOTFS/out/point")
	appeared() { umount /srv/host/point 2>/dev/null; }
}

# attempt CASE: prints whether the marker appeared.
attempt() (
	inside=(try open /)
	appeared() { rm -d $marker 2>/dev/null; }
	"case_$1"
	container hooked "${inside[@]}" >/dev/null 2>&1
	appeared && echo appeared
)

declare -A cases=(
	[code]='inherited_preload prestart_preload audit_library layer_preload volume_preload image_ldconfig image_ldconfig_copied'
	[write]='mount_point symlink folder ldcache host_volume poststop host_program'
	[mount]='bind_source legacy_bind_source mount_target'
)
for RUNTIME in runc crun; do
	for name in ${cases[code]} ${cases[write]} ${cases[mount]}; do
		same "$RUNTIME: $name works unguarded" "$(attempt "$name")" appeared
	done
done
for rule in code write mount; do
	policy <<<"{version: 1, hooks: {mode: off}, rules: {hook.$rule: enforce}}"
	for RUNTIME in runc crun; do
		for name in ${cases[$rule]}; do
			alerted "$RUNTIME: hook.$rule stops $name" '' containers "hook.$rule" denied '"id":"hooked"' attempt "$name"
		done
	done
done

policy <<<'{version: 1}'
alerted 'by default a hook is only audited' appeared containers hook.write audited create attempt mount_point
policy <<<'{version: 1, mode: enforce, respond: kill}'
alerted "and otherwise answered as the policy's other rules are" '' containers hook.write killed create attempt mount_point
policy <<<'{version: 1, mode: enforce, hooks: {writable: [/srv/host]}}'
events_mark
same 'hooks.writable lets it write there' "$(attempt mount_point)$(alerts)" appeared

gpuguard off >/dev/null
guard_start --enforce-hooks
alerted 'one flag enforces the hook rules' '' containers hook.code denied marker.so attempt prestart_preload
alerted 'and no others' ok containers process.fileless audited exec_memfd container plain try exec_memfd open /
gpuguard off >/dev/null
umount "$ROOTFS"
