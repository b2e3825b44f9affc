# shellcheck shell=bash
# A Debian kernel, unpacked: its image, a disk of its modules, those needed to reach the root
# disk, and its headers.

# kernel_prepare VERSION: sets KERNEL_DIR and KERNEL_RELEASE.
kernel_prepare() {
	KERNEL_DIR=$CACHE/kernel-$1-$(cache_key lib/kernel.sh)
	cache_build "$KERNEL_DIR" kernel_build "$1"
	KERNEL_RELEASE=$(<"$KERNEL_DIR/release")
}

kernel_build() {
	local out=$1 flavour=$2-amd64 image release headers common kbuild
	[[ $2 != 6.1 ]] || flavour=amd64

	apt_open
	image=$(apt_dependency "linux-image-$flavour" linux-image-)
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(apt_dependency "$headers" 'linux-headers-.*-common')
	kbuild=$(apt_dependency "$headers" linux-kbuild-)
	apt_unpack image "$image"
	apt_unpack headers "$headers" "$common" "$kbuild"

	echo "$release" >"$out/release"
	tar -C headers -cf "$out/headers.tar" usr/src usr/lib
	kernel_decompress "image/boot/vmlinuz-$release" >"$out/vmlinux"
	cp "image/boot/config-$release" "$out/config"
	depmod -b image "$release"
	kernel_boot_modules "$release" "$out/boot-modules"
	mke2fs -q -t ext4 -O ^has_journal -d "image/lib/modules/$release" "$out/modules.img" 1G
}

# QEMU boots the ELF inside a bzImage directly (PVH), which saves decompressing it under emulation.
# The offsets are those of Documentation/arch/x86/boot.rst.
kernel_decompress() {
	local setup_sectors offset length
	setup_sectors=$(od -An -tu1 -j$((0x1f1)) -N1 "$1")
	read -r offset length < <(od -An -tu4 -j$((0x248)) -N8 "$1")
	# The last four bytes hold the uncompressed size and are no part of the stream.
	dd if="$1" iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((setup_sectors + 1) * 512 + offset)) count=$((length - 4)) >payload
	zstd -dc payload 2>/dev/null || xz -dc payload
}

# kernel_boot_modules RELEASE DIR: numbered in the order in which init must load them.
kernel_boot_modules() {
	local file name count=10
	mkdir "$2"
	modprobe -C /dev/null -d "$PWD/image" -S "$1" --show-depends -a \
		virtio_pci virtio_console virtio_blk crc32c_generic ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >boot-modules
	while read -r file; do
		name=${file##*/}
		count=$((count + 1))
		xz -dcf "$file" >"$2/$count-${name%.xz}"
	done <boot-modules
}

# Unpacks the headers into the current folder, and sets KERNEL_SOURCE and KERNEL_OUTPUT for kbuild.
kernel_unpack_headers() {
	tar -xf "$KERNEL_DIR/headers.tar"
	KERNEL_OUTPUT=$PWD/usr/src/linux-headers-$KERNEL_RELEASE
	KERNEL_SOURCE=$(echo "$PWD"/usr/src/linux-headers-*-common)
	sed -i "s|/usr/src/|$PWD&|" "$KERNEL_OUTPUT/Makefile" "$KERNEL_SOURCE/Makefile"
}
