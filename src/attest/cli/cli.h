/* The subcommands of gpuguard-attest. */
#pragma once

#include "cli/frame.h"

int cli_check(int argc, char **argv);
int cli_collateral(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_collect(int argc, char **argv);
int cli_seal(int argc, char **argv);
int cli_unseal(int argc, char **argv);
int cli_node(int argc, char **argv);
int cli_broker(int argc, char **argv);
