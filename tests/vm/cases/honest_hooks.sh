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
