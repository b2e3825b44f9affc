#include "gpu/entry_points.h"

#include <string.h>

#include "base/cleanup.h"

/* The first match wins. */
static const struct entry_point entry_points[] = {
	{ "cuCtxCreate", ENTRY_CONTEXT_NEW, 0 },
	{ "cuGreenCtxCreate", ENTRY_CONTEXT_NEW, 0 },
	{ "hipCtxCreate", ENTRY_CONTEXT_NEW, 0 },
	{ "cuCtxDestroy", ENTRY_CONTEXT_END, 0 },
	{ "cuGreenCtxDestroy", ENTRY_CONTEXT_END, 0 },
	{ "hipCtxDestroy", ENTRY_CONTEXT_END, 0 },
	{ "cuDevicePrimaryCtxRetain", ENTRY_PRIMARY_RETAIN, 1 },
	{ "hipDevicePrimaryCtxRetain", ENTRY_PRIMARY_RETAIN, 1 },
	{ "cuDevicePrimaryCtxRelease", ENTRY_PRIMARY_RELEASE, 0 },
	{ "hipDevicePrimaryCtxRelease", ENTRY_PRIMARY_RELEASE, 0 },
	{ "cuDevicePrimaryCtxReset", ENTRY_PRIMARY_RESET, 0 },
	{ "hipDevicePrimaryCtxReset", ENTRY_PRIMARY_RESET, 0 },

	{ "cuModuleLoadData", ENTRY_LOAD, 1 },
	{ "cuModuleLoadDataEx", ENTRY_LOAD, 1 },
	{ "cuModuleLoadFatBinary", ENTRY_LOAD, 1 },
	{ "cuLibraryLoadData", ENTRY_LOAD, 1 },
	{ "hipModuleLoadData", ENTRY_LOAD, 1 },
	{ "hipModuleLoadDataEx", ENTRY_LOAD, 1 },
	{ "__hipRegisterFatBinary", ENTRY_LOAD, 0 },
	{ "cuModuleLoad", ENTRY_LOAD_FILE, 1 },
	{ "cuLibraryLoadFromFile", ENTRY_LOAD_FILE, 1 },
	{ "hipModuleLoad", ENTRY_LOAD_FILE, 1 },
	{ "cuModuleGetFunction", ENTRY_LOOKUP, 2 },
	{ "cuLibraryGetKernel", ENTRY_LOOKUP, 2 },
	{ "hipModuleGetFunction", ENTRY_LOOKUP, 2 },
	{ "cuKernelGetFunction", ENTRY_ALIAS, 1 },

	{ "cuIpcGetMemHandle", ENTRY_IPC, 0 },
	{ "cuIpcOpenMemHandle", ENTRY_IPC, 0 },
	{ "cuMemExportToShareableHandle", ENTRY_IPC, 0 },
	{ "cuMemImportFromShareableHandle", ENTRY_IPC, 0 },
	{ "cuMemPoolExportToShareableHandle", ENTRY_IPC, 0 },
	{ "cuMemPoolImportFromShareableHandle", ENTRY_IPC, 0 },
	{ "hipIpcGetMemHandle", ENTRY_IPC, 0 },
	{ "hipIpcOpenMemHandle", ENTRY_IPC, 0 },
	{ "hipMemExportToShareableHandle", ENTRY_IPC, 0 },
	{ "hipMemImportFromShareableHandle", ENTRY_IPC, 0 },
	{ "cuCtxEnablePeerAccess", ENTRY_PEER, 0 },
	{ "hipDeviceEnablePeerAccess", ENTRY_PEER, 0 },
	{ "cuFileDriverOpen", ENTRY_CUFILE, 0 },
	{ "cuFileHandleRegister", ENTRY_CUFILE, 0 },
	{ "cuFileBufRegister", ENTRY_CUFILE, 0 },

	{ "cuLaunchKernel", ENTRY_LAUNCH, 0 },
	{ "cuLaunchKernelEx", ENTRY_LAUNCH, 1 },
	{ "cuLaunchCooperativeKernel", ENTRY_LAUNCH, 0 },
	{ "cuLaunch", ENTRY_LAUNCH, 0 },
	{ "cuLaunchGrid", ENTRY_LAUNCH, 0 },
	{ "cuLaunchGridAsync", ENTRY_LAUNCH, 0 },
	{ "hipLaunchKernel", ENTRY_LAUNCH, 0 },
	{ "hipModuleLaunchKernel", ENTRY_LAUNCH, 0 },
	{ "hipExtModuleLaunchKernel", ENTRY_LAUNCH, 0 },
	{ "cuLaunchCooperativeKernelMultiDevice", ENTRY_COUNTED, 0 },
	{ "cuGraphLaunch", ENTRY_COUNTED, 0 },
	{ "hipGraphLaunch", ENTRY_COUNTED, 0 },
	{ "cuMemcpyHtoD*", ENTRY_COUNTED, 0 },
	{ "cuMemcpyDtoH*", ENTRY_COUNTED, 0 },
	{ "cuMemcpyDtoD*", ENTRY_COUNTED, 0 },
	{ "cuMemcpy*", ENTRY_COUNTED, 0 },
	{ "hipMemcpy*", ENTRY_COUNTED, 0 },
	{ "cuFileRead*", ENTRY_COUNTED, 0 },
	{ "cuFileWrite*", ENTRY_COUNTED, 0 },
	{ "cuFileBatchIOSubmit", ENTRY_COUNTED, 0 },
};

/* Each variant, such as NAME_v2 or NAME_v2_ptsz, is a function of its own. */
int entry_point_find(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(entry_points); i++) {
		const char *name = entry_points[i].name;
		size_t len = strcspn(name, "*");

		if (strncmp(symbol, name, len) == 0 &&
		    (name[len] || !symbol[len] || symbol[len] == '_'))
			return (int)i;
	}
	return -ENOENT;
}

const struct entry_point *entry_point_at(unsigned int index)
{
	static const struct entry_point unknown = { "unknown", ENTRY_COUNTED, 0 };

	return index < ARRAY_SIZE(entry_points) ? &entry_points[index] : &unknown;
}
