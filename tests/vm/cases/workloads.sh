# shellcheck shell=bash
# Healthy work that looks like an attack, in containers whose image is the guest's own root.

policy <<'EOT'
version: 1
mode: enforce
tenants:
- {name: inference, match: {container: [inference, inference-sidecar]}}
- {name: training, match: {container: [training, training-sidecar]}, profile: training}
EOT
modprobe overlay
ROOTFS=/run/image/merged
mkdir -p /run/image/{merged,upper,work} /srv/shared
mount -t overlay -o lowerdir=/,upperdir=/run/image/upper,workdir=/run/image/work overlay $ROOTFS
MOUNTS=$(volume /srv/shared /shared)
RUNTIME=crun
CAPS='"CAP_SYS_PTRACE"'

for profile in inference training; do
	quietly "$profile: compiling a library into a cache and loading it, and py-cpuinfo" \
		container $profile python3 /work/workloads/jit.py

	PID_NAMESPACE=''
	container_start $profile-sidecar try open_as /dev/null 30 serve 30 /shared/$profile.socket
	server=$SPAWNED
	"$RUNTIME" exec --detach --pid-file /tmp/holder $profile-sidecar try hold >/dev/null
	holder=$(</tmp/holder)
	eventually test -e /srv/shared/$profile.socket
	for attempt in "vm_read $holder" "getfd $holder" "ptrace $holder" "receive /shared/$profile.socket 30" \
		"open /proc/$server/root/etc/hostname" "open /proc/$server/fd/30"; do
		read -ra words <<<"$attempt"
		quietly "$profile: ${words[0]} between two containers of the tenant" container $profile try "${words[@]}"
	done
	for attempt in vm_read getfd; do
		alerted "$profile: $attempt from another is refused" EPERM containers process.snoop denied "\"tenant\":\"$profile\"" \
			container stranger try $attempt "$holder"
	done
	container_remove $profile-sidecar
	unset PID_NAMESPACE
done
umount $ROOTFS
