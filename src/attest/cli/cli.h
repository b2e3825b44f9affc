/* The subcommands of gpuguard-attest. */
#pragma once

#include "cli/frame.h"
