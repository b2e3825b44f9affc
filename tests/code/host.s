# An x86-64 host library with GPU code in each section that can hold it, and some exports.
	.section .nv_fatbin, "a"
	.incbin "lz4.fatbin"
	.balign 8
	.incbin "zstd.fatbin"
	.section __nv_relfatbin, "a"
	.incbin "lto.fatbin"
	.section .hip_fatbin, "a"
	.incbin "zstd.bundle"
	.balign 256
	.incbin "zstd.bundle"
	.byte 0

# Each function is "mov $MARK, %al; ret", by which a test knows it at its offset.
	.macro function name, mark
	.globl \name
	.type \name, @function
\name:	mov $\mark, %al
	ret
	.endm

	.text
	function cuInit, 1
	function hipMalloc, 2
	function __hipRegisterFatBinary, 3
	function unrelated, 4
	.type cuUndefined, @function
	call cuUndefined@PLT

	.data
	function cuOutsideCode, 5
