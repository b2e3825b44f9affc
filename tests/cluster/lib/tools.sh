# shellcheck shell=bash
# The programs of the control plane, and those that receive the daemon's output.

# tools_unpack_debian PACKAGE...: prints their folder. Installing them would start them as services.
tools_unpack_debian() (
	set -eo pipefail
	LAB=$PWD/lab
	# shellcheck source=/dev/null
	source "$LAB/lib/lab.sh"
	need_host_packages curl openssl python3
	cache_open
	packages=("$@")
	entry=$CACHE/servers-$(sha256sum <<<"${packages[*]}" | cut -c1-12)
	unpack() { apt_open && apt_unpack "$1" "${packages[@]}"; }
	cache_build "$entry" unpack
	echo "$entry"
)

tools_find() {
	local tool path
	mkdir "$WORK/bin"
	for tool in kube-apiserver:kubernetes-server kube-controller-manager:kubernetes-server \
		kubectl:kubernetes-client etcd:etcd helm:kubernetes-helm; do
		path=$(scripts/find-tool "${tool%:*}" "${tool#*:}") || return
		ln -s "$path" "$WORK/bin/"
	done
	DEBIAN=$(tools_unpack_debian prometheus rsyslog rsyslog-openssl libestr0 libfastjson4 liblognorm5)
	[[ -d $DEBIAN ]] || return
	PATH=$WORK/bin:$DEBIAN/usr/bin:$DEBIAN/usr/sbin:$PATH
	# Nothing of the caller's may lead to another cluster.
	unset "${!HELM_@}" "${!KUBERNETES_@}" "${!ETCD_@}"
	export KUBECONFIG=$WORK/kubeconfig KUBECACHEDIR=$WORK/cache NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
	export HELM_CACHE_HOME=$WORK/helm HELM_CONFIG_HOME=$WORK/helm HELM_DATA_HOME=$WORK/helm
}
