# shellcheck shell=bash
# file.escape, and programs that did not come with the image.

policy <<'EOT'
version: 1
mode: enforce
tenants:
- {name: free, match: {container: free}, profile: infrastructure}
- {name: pod, match: {container: [main, sidecar]}}
- {name: nosy, match: {container: nosy}, rules: {process.snoop: off}}
- {name: kill, match: {container: kill}, respond: kill}
- {name: audit, match: {container: audit}, mode: audit}
- {name: listed, match: {container: listed}, exec: {allow: /bin/}}
- {name: agent, match: {container: agent}, profile: agent}
EOT
image_make "$ROOTFS"
mkdir -p /srv/volume /srv/{lower,upper,work,merged}
echo marker | tee /srv/host/file /srv/volume/file >"$ROOTFS/etc/file"
try handle_save /srv/host /srv/volume/handle >/dev/null
MOUNTS=$(volume /srv/volume /data)
RUNTIME=crun
CAPS='"CAP_DAC_READ_SEARCH","CAP_SYS_PTRACE"'

# escapes NAME TENANT COMMAND...
escapes() {
	alerted "$1 is denied" EPERM "$2" file.escape denied '"operation":"escape"' container "${2/containers/plain}" "${@:3}"
	quietly "$1 works without the rule" container free "${@:3}"
}

exec 3</srv/host
RUN_OPTIONS='--preserve-fds 1'
escapes 'a leaked descriptor' containers try open /proc/self/fd/3/file
alerted 'it kills' '' kill file.escape killed escape container kill try open /proc/self/fd/3/file
alerted 'it is audited' ok audit file.escape audited escape container audit try open /proc/self/fd/3/file
RUNTIME=runc escapes 'a leaked descriptor under runc' containers try open /proc/self/fd/3/file
RUN_OPTIONS=
escapes 'a file handle' containers try handle_enter /data/handle /data file

PID_NAMESPACE=''
container_start sidecar try hold
escapes "the host's root through /proc" nosy try open "/proc/$$/root/srv/host/file"
escapes "another container's" nosy try open "/proc/$SPAWNED/root/etc/file"
quietly 'a container of the same tenant is inside' container main try open "/proc/$SPAWNED/root/etc/file"
container_remove sidecar
unset PID_NAMESPACE

quietly 'so are its volumes, pipes and namespaces' container plain \
	try open /data/file open /dev/stdout open /proc/self/ns/mnt
container plain try write /dev/stdout '' >/srv/host/log 2>&1
same 'and a log file that it has as its output' "$(</srv/host/log)" ok

written=(sh -c 'busybox sleep 0.1; busybox cp /bin/try /bin/new; try exec /bin/new open /; busybox rm /bin/new')
modprobe overlay
image_make /srv/lower
mount -t overlay -o lowerdir=/srv/lower,upperdir=/srv/upper,workdir=/srv/work overlay /srv/merged
cp /usr/local/bin/try /srv/volume/tool
for ROOTFS in "$ROOTFS" /srv/merged; do
	quietly "$ROOTFS: the image's programs, and a volume's, raise nothing" container agent try exec /data/tool open /etc
	alerted "$ROOTFS: a program written later is reported" ok containers process.exec audited exec_new \
		container plain "${written[@]}"
	alerted "$ROOTFS: even in an allowed folder" ok listed process.exec audited exec_new container listed "${written[@]}"
	alerted "$ROOTFS: and denied to an agent" EPERM agent process.exec denied exec_new container agent "${written[@]}"
	quietly "$ROOTFS: but not without the rule" container free "${written[@]}"
done
container plain sh -c 'busybox cp /bin/try /bin/kept' >/dev/null
alerted "one in an overlay's upper layer stays new after a restart" '*not permitted*' agent process.exec denied /bin/kept \
	container agent /bin/kept open /
umount /srv/merged
