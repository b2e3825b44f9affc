/* Kernels of open-source cryptocurrency miners. */
#pragma once

/* The miner that a kernel's name, mangled or not, comes from; or NULL. */
const char *miner_of_kernel(const char *name);
