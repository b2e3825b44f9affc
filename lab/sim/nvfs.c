// SPDX-License-Identifier: MIT OR GPL-2.0-only
#define DEVICE_NAME "nvidia-fs"
#include "stand_in.h"
