# shellcheck shell=bash
# kubelet.sh API_URL: starts the real containerd and kubelet, which ../real-kubelet has put beside it.
set -e
cd /work
PATH=$PATH:/work
mount --make-rshared /
modprobe overlay

# image NAME ENTRYPOINT: imports /srv/images/NAME as localhost/NAME:1.
image() (
	cd "$(mktemp -d)"
	tar -C "/srv/images/$1" -cf layer.tar .
	echo "{\"architecture\": \"amd64\", \"os\": \"linux\", \"config\": {\"Entrypoint\": $2, \"Env\": [\"PATH=/usr/bin:/bin\"]},
		\"rootfs\": {\"type\": \"layers\", \"diff_ids\": [\"sha256:$(sha256sum <layer.tar | cut -d' ' -f1)\"]}}" >config.json
	echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"localhost/$1:1\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
	tar -cf - ./* | ctr --namespace k8s.io images import -
)

cat >containerd.toml <<-EOT
	version = 2
	[plugins."io.containerd.grpc.v1.cri"]
	sandbox_image = "localhost/busybox:1"
	disable_apparmor = true
EOT
containerd --config containerd.toml &>/var/log/containerd.log &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.2; done
image busybox '["/bin/try", "hold"]'
image gpuguard '["/usr/bin/gpuguard"]'

cat >kubeconfig <<-EOT
	apiVersion: v1
	kind: Config
	current-context: test
	clusters: [{name: test, cluster: {server: "$1", certificate-authority: /work/ca.crt}}]
	users: [{name: test, user: {token: "$TOKEN"}}]
	contexts: [{name: test, context: {cluster: test, user: test}}]
EOT
cat >kubelet.yaml <<-EOT
	apiVersion: kubelet.config.k8s.io/v1beta1
	kind: KubeletConfiguration
	cgroupDriver: cgroupfs
	enableServer: false
	makeIPTablesUtilChains: false
	syncFrequency: 10s
EOT
kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip 10.0.2.15 &>/var/log/kubelet.log &
