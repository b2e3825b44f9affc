#include "gpu/miners.h"

#include <string.h>

#include "base/cleanup.h"

/*
 * From the sources of ethereum-mining/ethminer at 8eaf50ab3, xmrig/xmrig-cuda at 01d5348 and
 * tpruvot/ccminer at 6ff4e509. Names that honest code could have, such as ccminer's general
 * "_gpu_hash" and plain hash functions, are left out.
 */
static const struct {
	const char *part, *miner;
} kernels[] = {
	{ "ethash_search", "ethminer" },
	{ "ethash_calculate_dag_item", "ethminer" },
	{ "cryptonight_core_gpu_phase", "XMRig" },
	{ "cryptonight_extra_gpu_", "XMRig" },
	{ "CryptonightR_phase2", "XMRig" },
	{ "fillAes1Rx4", "XMRig" },
	{ "progpow_search", "XMRig" },
	{ "groestlcoin_gpu_hash", "ccminer" },
	{ "lyra2Z_gpu_hash", "ccminer" },
	{ "lyra2v2_gpu_hash", "ccminer" },
	{ "quark_blake512_gpu_hash", "ccminer" },
	{ "skeincoin_gpu_hash", "ccminer" },
	{ "x11_luffa512_gpu_hash", "ccminer" },
	{ "x16_echo512_gpu_hash", "ccminer" },
};

const char *miner_of_kernel(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		if (strstr(name, kernels[i].part))
			return kernels[i].miner;
	return NULL;
}
