# shellcheck shell=bash
# NVIDIA's open kernel modules and user-space libraries, from Debian's contrib and non-free.

# Pinned, because the libraries refuse a module of any other version, and Debian updates them apart.
readonly NVIDIA_VERSION=535.261.03

nvidia_build() {
	local out=$1 source=$PWD/packages/usr/src packages
	packages=(nvidia-open-kernel-dkms libcuda1 libnvidia-ml1 nvidia-smi)
	apt_open contrib non-free
	apt_unpack packages "${packages[@]/%/=$NVIDIA_VERSION-*}"
	source=$(echo "$source"/nvidia-*)

	kernel_unpack_headers
	nvidia_patch "$source"
	nice make -C "$source" -j"$(nproc)" modules CC=gcc-12 KERNEL_UNAME="$KERNEL_RELEASE" \
		SYSSRC="$KERNEL_SOURCE" SYSOUT="$KERNEL_OUTPUT" NV_KERNEL_MODULES='nvidia nvidia-uvm'

	install -D -t tree/usr/bin packages/usr/lib/nvidia/current/nvidia-smi
	install -d tree/usr/lib/x86_64-linux-gnu
	cp -a packages/usr/lib/x86_64-linux-gnu/nvidia/current/. tree/usr/lib/x86_64-linux-gnu
	driver_pack "$out" "$source"
}

nvidia_patch() {
	# With neither a GPU nor an NVSwitch, the module refuses to load.
	nvidia_replace "$1/nvidia/nv.c" 'is_nvswitch_present = os_is_nvswitch_present()' \
		'is_nvswitch_present = NV_TRUE'
	# Stable kernels gained a fourth argument after this driver was released.
	if grep -A1 'pci_resize_resource(' "$KERNEL_SOURCE/include/linux/pci.h" |
		grep -q exclude_bars; then
		nvidia_replace "$1/nvidia/nv-pci.c" 'NV_GPU_BAR1, requested_size)' \
			'NV_GPU_BAR1, requested_size, 0)'
	fi
}

# nvidia_replace FILE OLD NEW
nvidia_replace() {
	grep -qF "$2" "$1" || die "cannot patch $1: it has no '$2'"
	sed -i "s/$2/$3/" "$1"
}
