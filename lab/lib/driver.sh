# shellcheck shell=bash disable=SC2034 # sets variables for the other parts
# The choice of GPU driver.

# driver_prepare NAME: sets DRIVER_TAR, the files to add to the guest. Needs kernel_prepare.
driver_prepare() {
	DRIVER_TAR=
}
