/* Stands in for libcuda, libcufile and libamdhip64 where a call needs a device to succeed. */
#include <stdint.h>

static uintptr_t last_handle = 0x1000;

/* Each has an address of its own, as in the real libraries. */
#define SUCCEEDS(name)                           \
	__attribute__((noinline)) int name(void) \
	{                                        \
		return 0;                        \
	}

#define GIVES_HANDLE(name)                                    \
	__attribute__((noinline)) int name(uintptr_t *handle) \
	{                                                     \
		*handle = last_handle += 0x10;                \
		return 0;                                     \
	}

GIVES_HANDLE(cuCtxCreate_v2)
GIVES_HANDLE(cuCtxCreate_v4)
SUCCEEDS(cuCtxDestroy_v2)
GIVES_HANDLE(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
GIVES_HANDLE(cuModuleLoad)
GIVES_HANDLE(cuModuleLoadData)
GIVES_HANDLE(cuLibraryLoadData)
GIVES_HANDLE(cuModuleGetFunction)
GIVES_HANDLE(cuLibraryGetKernel)
GIVES_HANDLE(cuKernelGetFunction)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuLaunchKernel_ptsz)
SUCCEEDS(cuMemcpyHtoD_v2)
SUCCEEDS(cuIpcGetMemHandle)
SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuFileHandleRegister)
GIVES_HANDLE(hipModuleLoadData)
