# shellcheck shell=bash
# A container started by the real podman, from an image.

policy <<'EOT'
version: 1
mode: enforce
tenants:
- {name: web, match: {container: web}, gpu: {devices: [0]}}
EOT
podman() { command podman --cgroup-manager cgroupfs --events-backend none --storage-driver overlay "$@"; }
run() { podman run --rm --network none --name "$1" --device /dev/nvidia0 --device /dev/nvidia1 localhost/model:1 "${@:2}"; }
image_make /srv/podman-image
tar -C /srv/podman-image -c . | podman import - localhost/model:1 >/dev/null 2>&1

quietly 'it starts and works with no alert' run web sh -c 'busybox sleep 1; try open /dev/nvidia0'
alerted "its name gives it its tenant, and the event has the image" EPERM web gpu.device denied \
	'"name":"web","image":"localhost/model:1"' run web sh -c 'busybox sleep 1; try open /dev/nvidia1'
quietly 'the same works under another name' run other try open /dev/nvidia1
