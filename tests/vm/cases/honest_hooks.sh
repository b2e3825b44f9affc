# shellcheck shell=bash
# Stand-ins that repeat what NVIDIA's hooks legitimately do, and the record of a hook's run.

policy <<<'{version: 1, mode: enforce, tenants: [{name: agent, match: {container: gpu}, profile: agent}]}'
modprobe overlay
mkdir -p /run/nvidia/{driver,upper,work}
mount -t overlay -o lowerdir=/,upperdir=/run/nvidia/upper,workdir=/run/nvidia/work overlay /run/nvidia/driver
mount -t tmpfs dev /run/nvidia/driver/dev

for RUNTIME in runc crun; do
	for path in createContainer:cdi prestart:legacy; do
		rm -rf "$ROOTFS"
		image_make "$ROOTFS"
		install -D /usr/local/bin/nvml.so "$ROOTFS/compat/libcuda.so.1"
		ln -s lib "$ROOTFS/lib-link"
		HOOKS=$(hook "${path%:*}" /work/hooks/wrapper "${path#*:}" "$ROOTFS")
		program=try
		[[ $path == *cdi ]] || program=/usr/bin/nvidia-smi
		quietly "$RUNTIME: the ${path#*:} path raises no alert" container gpu $program open "/tmp/${path#*:}-done"
	done
done

mkdir -p /srv/{empty,unrelated} "$ROOTFS"/{proc,dev,sys}
MOUNTS=$(volume /srv/empty /run) HOOKS=$(hook createContainer /bin/mkdir -p "$ROOTFS/run/nvidia-ctk-hook/1") \
	quietly 'nor does its scratch folder in a volume' container gpu try open /run/nvidia-ctk-hook/1
mount -t overlay -o lowerdir=/usr/lib:/srv/empty overlay /srv/unrelated
HOOKS=$(hook prestart /bin/true) quietly "another's overlay of the host's libraries is no image" container gpu try open /
umount /srv/unrelated
HOOKS=$(hook startContainer /bin/try exec_memfd open /) alerted 'a startContainer hook is the workload' '*' \
	agent process.fileless denied exec_memfd container gpu try open /

in_user_namespace() {
	local map='[{"containerID":0,"hostID":100000,"size":65536}]'
	PID_NAMESPACE='{"type":"pid"},{"type":"user"},{"type":"network"},' \
		LINUX="\"uidMappings\":$map,\"gidMappings\":$map,"'"devices":[{"path":"/dev/kmsg","type":"c","major":1,"minor":11}],' \
		container gpu try open /etc
}
for RUNTIME in runc crun; do
	HOOKS=$(hook prestart /usr/bin/touch "$ROOTFS/etc/made") quietly "$RUNTIME: a hook works on a user namespace" in_user_namespace
	HOOKS=$(hook prestart /bin/sh -c "$ROOTFS/bin/try open /") alerted "$RUNTIME: and is guarded there" '*' \
		agent hook.code denied hook_exec in_user_namespace
done

for RUNTIME in runc crun; do
	HOOK_ENV='"LD_LIBRARY_PATH=/opt/lib","HF_TOKEN=secret"'
	HOOKS=
	for stage in prestart createContainer poststart poststop; do
		HOOKS+=${HOOKS:+,}$(hook $stage /bin/cat /etc/hostname)
	done
	events_mark
	container_start recorded try hold
	container_remove recorded >/dev/null
	events_settle
	same "$RUNTIME: each hook has a record, with its stage" \
		"$(events_new | jq -r 'select(.container.id == "recorded").hook.stage' | xargs)" \
		'prestart createContainer poststart poststop'
	same "$RUNTIME: its libraries, files and loader variables" \
		"$(events_new | head -n 1 | jq -c '.hook | [(.libraries | any(test("libc.so"))), (.files | index("/etc/hostname") != null), .variables]')" \
		'[true,true,["LD_LIBRARY_PATH=/opt/lib"]]'
done
matches 'the viewer shows it' "$(gpuguard events --no-follow --rule hook.run | tail -n 6)" \
	'*cat ran as a hook, at the stage poststop*inherited LD_LIBRARY_PATH=/opt/lib*loaded*libc.so.6*opened*/etc/hostname*'
umount -R /run/nvidia/driver
