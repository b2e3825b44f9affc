# shellcheck shell=bash
# privilege.escalation. The marker goes where only the gained identity may write.

standard_policy <<<'- {name: training, match: {cgroup: /training}, profile: training}'
mkdir -p /opt/privileged /mnt/point /mnt/source
mkdir -m 770 /opt/root-only
install -m 4755 /usr/local/bin/try /opt/privileged/setuid
install -m 2755 /usr/local/bin/try /opt/privileged/setgid
install -m 755 /usr/local/bin/try /opt/privileged/caps
setcap cap_dac_override+ep /opt/privileged/caps
user=(try as_user 1000)
mark=(mark /opt/root-only/marker)
rule=privilege.escalation

effect() { [[ -e /opt/root-only/marker ]]; }
undo() { rm -f /opt/root-only/marker; }
refused 'a set-uid program' $rule setuid EPERM "${user[@]}" exec /opt/privileged/setuid "${mark[@]}"
answered 'a set-uid program' $rule setuid "${user[@]}" exec /opt/privileged/setuid "${mark[@]}"
refused 'a set-gid program' $rule setgid EPERM "${user[@]}" exec /opt/privileged/setgid "${mark[@]}"
if [[ $ATTACH == lsm ]]; then
	refused 'file capabilities' $rule file_caps EPERM "${user[@]}" exec /opt/privileged/caps "${mark[@]}"
else
	expect 'file capabilities kill' deny killed $rule killed file_caps \
		"${user[@]}" exec /opt/privileged/caps "${mark[@]}"
	check 'before the program runs' no_effect
	allowed 'file capabilities work without the rule' free \
		"${user[@]}" exec /opt/privileged/caps "${mark[@]}"
fi
allowed 'root runs a set-uid program' deny try exec /opt/privileged/setuid open /
allowed 'root drops to a user' deny "${user[@]}" exec /usr/local/bin/try open /

echo 'nobody ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers
sudo=(try as_user 65534 exec /usr/bin/sudo try open /opt/root-only)
expect 'sudo is denied to inference' deny EPERM $rule denied sudo "${sudo[@]}"
expect 'sudo is reported for training' training ok $rule audited sudo "${sudo[@]}"

effect() { mountpoint -q /mnt/point; }
undo() { umount /mnt/point; }
refused 'mount' $rule mount EPERM try mount /mnt/point
refused 'move_mount' $rule mount EPERM try move_mount /mnt/source /mnt/point
mount -t tmpfs marker /mnt/point
effect() { ! mountpoint -q /mnt/point; }
unset -f undo
refused 'umount' $rule umount EPERM try umount /mnt/point

effect() { [[ -e /sys/module/dummy ]]; }
undo() { rmmod dummy; }
refused 'a module' $rule module EPERM try module "$(modinfo -n dummy)"

unset -f effect undo
refused 'a detached mount' $rule mount EPERM try fsmount
refused 'a user namespace' $rule userns EPERM try userns
refused 'pivot_root' $rule pivot_root EPERM try pivot_root
refused 'kexec' $rule kexec EPERM try kexec
refused 'BPF' $rule bpf EPERM try bpf_map
refused '/proc/kcore' $rule raw_access EPERM try open /proc/kcore
