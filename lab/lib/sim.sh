# shellcheck shell=bash
# The simulated GPU driver of lab/sim.

sim_build() {
	kernel_unpack_headers
	cp -r "$LAB/sim" sim
	# No BTF, like the real driver.
	make -s -C "$KERNEL_OUTPUT" -j"$(nproc)" M="$PWD/sim" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	install -D -m 644 -t tree/lab/driver sim/{amdgpu,nvidia-fs,gdrdrv}.ko
	strip --strip-debug tree/lab/driver/*.ko
	driver_pack "$1" sim
}
