# shellcheck shell=bash disable=SC2034 # sets variables for the other parts
# The initramfs: the lab's init, and the modules that it needs to reach the root disk.

# Sets INITRD. Needs kernel_prepare.
initrd_prepare() {
	local entry
	entry=$CACHE/initrd-$KERNEL_RELEASE-$(cache_key lib/{initrd,kernel}.sh guest/init)
	cache_build "$entry" initrd_build
	INITRD=$entry/initrd.cpio
}

initrd_build() {
	mkdir -p tree/{dev,root}
	gcc -static -s -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -o tree/init "$LAB"/guest/init/*.c
	cp -r "$KERNEL_DIR/boot-modules" tree/modules
	(cd tree && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initrd.cpio"
}
