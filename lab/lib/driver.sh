# shellcheck shell=bash disable=SC2034 # sets variables for the other parts
# The GPU driver, as an archive of files to add to the guest. guest/lab-driver loads it there.

# driver_prepare NAME: sets DRIVER_TAR, empty for none. Needs kernel_prepare.
driver_prepare() {
	local entry inputs=(lib/kernel.sh lib/driver.sh "lib/$1.sh")
	DRIVER_TAR=
	[[ $1 != none ]] || return 0
	[[ $1 != sim ]] || inputs+=(sim)
	entry=$CACHE/$1-$KERNEL_RELEASE-$(cache_key "${inputs[@]}")
	cache_build "$entry" "$1_build"
	DRIVER_TAR=$entry/driver.tar
}

# driver_pack OUT DIR: archives ./tree, together with the two modules built in DIR.
driver_pack() {
	local modules=tree/usr/lib/modules/$KERNEL_RELEASE name
	mkdir -p "$modules/updates" tree/lab/driver
	for name in nvidia nvidia-uvm; do
		objcopy --strip-debug "$2/$name.ko" "$modules/updates/$name.ko"
	done
	modinfo -F depends "$2/nvidia.ko" | tr , ' ' >tree/lab/driver/needs
	# Tools find a module's file through this list. A full depmod would take many seconds.
	{
		debugfs -R 'cat modules.dep' "$KERNEL_DIR/modules.img"
		printf '%s\n' 'updates/nvidia.ko:' 'updates/nvidia-uvm.ko: updates/nvidia.ko'
	} >"$modules/modules.dep"
	tar -C tree -cf "$1/driver.tar" --owner=0 --group=0 --numeric-owner lab usr
}
