#!/usr/bin/env bash
# Runs in the lab guest: makes two images, then serves the commands of whoever has the token.
set -e

# As the Containerfile's: the program and its libraries.
mkdir -p /srv/images/{gpuguard/usr/bin,busybox/{bin,tmp,mnt}} /srv/host /{run,var/log}/pods /var/lib/kubelet/device-plugins
cp /usr/local/bin/gpuguard /srv/images/gpuguard/usr/bin/
ldd /usr/local/bin/gpuguard | grep -o '/[^ ]*' | xargs cp -L --parents -t /srv/images/gpuguard
cp /bin/busybox /usr/local/bin/try /srv/images/busybox/bin/
echo '{"Data": {"PodDeviceEntries": null}, "Checksum": 1}' >/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
echo 'nameserver 127.0.0.1' >/etc/resolv.conf

echo ready
# nc ignores SIGCHLD, which crun must not inherit.
TOKEN=$1 exec busybox nc -ll -p 7000 -e /usr/bin/env --default-signal bash serve.sh
