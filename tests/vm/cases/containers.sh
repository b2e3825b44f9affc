# shellcheck shell=bash
# Containers as tenants, and their phases.

gpuguard off >/dev/null
image_make "$ROOTFS"
hex=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcde
forbidden=(try exec_memfd open /)
CGROUP=/anywhere/else container_start older-web try hold

mkdir -p /opt/engine
cp /usr/bin/crun /opt/engine/custom
policy <<EOT
version: 1
mode: enforce
runtimes: [/opt/engine/custom]
tenants:
- {name: web, match: {container: [web, "*-web", ${hex:0:12}]}, exec: {allow: /bin/}}
- {name: free, match: {container: free}, profile: infrastructure}
- {name: alice, match: {cgroup: /alice}}
EOT

alerted 'a container older than the guard is adopted' EPERM web process.fileless denied '"id":"older-web"' \
	runc exec older-web "${forbidden[@]}"
container_remove older-web

for RUNTIME in runc crun /opt/engine/custom; do
	quietly "$RUNTIME: set-up raises nothing" container web try open /
	alerted "$RUNTIME: a named container is its tenant" EPERM web process.fileless denied '"id":"web","name":"web"' \
		container web "${forbidden[@]}"
done
for RUNTIME in runc crun; do
	quietly "$RUNTIME: the same action works without the rule" container free "${forbidden[@]}"
	alerted "$RUNTIME: any other container gets the default" EPERM containers process.fileless denied '"id":"other"' \
		container other "${forbidden[@]}"
	CGROUP=/alice/job alerted "$RUNTIME: one under a tenant's cgroup is that tenant" EPERM alice \
		process.fileless denied '"id":"job"' container job "${forbidden[@]}"
	PID_NAMESPACE='' alerted "$RUNTIME: so is one with the host's pids" EPERM containers process.fileless denied \
		'"id":"hostpid"' container hostpid "${forbidden[@]}"

	container_start web try hold
	quietly "$RUNTIME exec raises nothing" "$RUNTIME" exec web try open /
	alerted "$RUNTIME exec is covered" EPERM web process.fileless denied exec_memfd "$RUNTIME" exec web "${forbidden[@]}"
	container_remove web

	cp "$ROOTFS/bin/try" "$ROOTFS/tmp/unlisted"
	alerted "$RUNTIME: the entry point itself is judged" '*not permitted*' web process.exec denied /tmp/unlisted \
		container web /tmp/unlisted open /
done

RUNTIME=runc NOTIFY_SOCKET=/run/test/notify alerted "systemd's notification socket leaves the id alone" '*EPERM*' web \
	process.fileless denied '"id":"web"' container web "${forbidden[@]}"

RUNTIME=crun
alerted "a memfd with runc's label gains nothing" EPERM containers process.fileless denied runc_cloned \
	container imitator try exec_copy /bin/try open /
bundle try open /
alerted 'nor does a tenant that runs the real runtime' '*' alice privilege.escalation denied mount \
	as alice/shell runc run --bundle "$BUNDLE" nested

# The cgroups of Docker, containerd, CRI-O and podman, under systemd and under cgroupfs.
for cgroup in system.slice/docker-ID.scope docker/ID kubepods.slice/pod.slice/cri-containerd-ID.scope \
	kubepods/pod1/ID kubepods.slice/crio-ID.scope machine.slice/libpod-ID.scope/container libpod_parent/libpod-ID; do
	id=$(sha256sum <<<"$cgroup")
	alerted "$cgroup is a container" EPERM containers process.fileless denied "\"id\":\"${id::64}\"" \
		as "${cgroup/ID/${id::64}}" "${forbidden[@]}"
done
alerted 'a nested one belongs to the outer' EPERM containers process.fileless denied "\"id\":\"${hex}a\"" \
	as "docker/${hex}a/docker/${hex}b" "${forbidden[@]}"
quietly 'the monitor of one is not' as "machine.slice/libpod-conmon-${hex}0.scope" "${forbidden[@]}"

# These need the daemon, so the entry point gives it a moment.
late=(sh -c 'busybox sleep 1; try exec_memfd open /')
alerted 'a short id matches' EPERM web process.fileless denied "${hex}1" container "${hex}1" "${late[@]}"
ANNOTATIONS='"io.kubernetes.cri.container-name":"shop-web","io.kubernetes.cri.image-name":"shop:1"' \
	alerted "containerd's name matches, and the event has the image" EPERM web process.fileless denied \
	'"name":"shop-web","image":"shop:1"' container "f$hex" "${late[@]}"
mkdir -p "/var/lib/docker/containers/e$hex"
echo '{"Name":"/blog-web","Config":{"Image":"blog\u001b:2"}}' >"/var/lib/docker/containers/e$hex/config.v2.json"
alerted "so does Docker's, as text" EPERM web process.fileless denied '"name":"blog-web","image":"blog\\x1b:2"' \
	container "e$hex" "${late[@]}"

PID_NAMESPACE='' container_start one try hold
PID_NAMESPACE='' CAPS='"CAP_SYS_PTRACE"' alerted 'each default container is a boundary' EPERM containers \
	process.snoop denied '"id":"two"' container two try vm_read "$SPAWNED"
container_remove one

upgrade() { cp /usr/bin/crun /usr/bin/crun.new && mv /usr/bin/crun.new /usr/bin/crun; }
upgrade
quietly 'a runtime that is upgraded in place keeps working' container web try open /
kill -9 "$(guard_pid)"
upgrade
same 'also with the daemon down' "$(container web try open / 2>&1)" ok
same 'when its containers are still guarded' "$(container web "${forbidden[@]}")/$(container free "${forbidden[@]}")" EPERM/ok
guard_start

umount "$CGROUPS" -l
mount -t tmpfs hybrid "$CGROUPS"
gpuguard off >/dev/null
matches 'a host without cgroup v2 is refused with the cause' "$(gpuguard run 2>&1)" '*cgroup v2*'
umount "$CGROUPS"
mount -t cgroup2 cgroup2 "$CGROUPS"
