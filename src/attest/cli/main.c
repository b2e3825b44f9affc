#include "attest/cli/broker.h"
#include "attest/cli/cli.h"
#include "attest/collect/collect.h"

static const struct cli_command commands[] = {
	{ "verify", cli_verify,
	  "snp|tdx|nvidia DIR [--at DATE] [--json] [--policy FILE] [--store DIR] [--nonce HEX]",
	  "Judge a folder of evidence, offline" },
	{ "collateral", cli_collateral,
	  "snp|tdx|nvidia DIR... --store DIR [--force] [--margin TIME] [--json]\n"
	  "       [--timeout TIME] [--retry-for TIME] [--ca FILE] [--nvidia-key-file FILE]\n"
	  "       [--amd-url URL] [--intel-url URL] [--intel-root-url URL] [--rim-url URL]\n"
	  "       [--ocsp-url URL] [--policy FILE] [--at DATE]",
	  "Fetch what verifying needs from the vendors, into an offline store" },
	{ "check", cli_check, "FILE", "Validate a reference policy" },
	{ "collect", cli_collect, "DIR [--nonce HEX] " COLLECT_SYNOPSIS,
	  "Ask this machine's CPU and GPUs for evidence" },
	{ "seal", cli_seal,
	  "--key ID (--store DIR | --key-file FILE) INPUT OUTPUT\n"
	  "       [--key-version N] [--name NAME] [--force]",
	  "Encrypt a file or a model's folder" },
	{ "unseal", cli_unseal,
	  "(--broker URL | --key-file FILE) INPUT OUTPUT\n"
	  "       [--key ID] [--name NAME] [--mode MODE] [--allow-disk] [--force]\n"
	  "       " COLLECT_BROKER_SYNOPSIS " " COLLECT_SYNOPSIS,
	  "Attest, fetch the key, and decrypt into memory" },
	{ "node", cli_node,
	  "--broker URL [--interval TIME] [--token-file FILE | --plain-host] [--flag FILE] [--once]\n"
	  "       " COLLECT_BROKER_SYNOPSIS " " COLLECT_SYNOPSIS,
	  "Keep attesting this node to the broker" },
	{ "broker", cli_broker, BROKER_SYNOPSIS,
	  "Keep keys, and release them to machines that attest" },
};

int main(int argc, char **argv)
{
	static const struct cli_program program = {
		"gpuguard-attest", "Releases model keys only to attested machines.", commands,
		ARRAY_SIZE(commands), NULL
	};

	return cli_main(&program, argc, argv);
}
