// SPDX-License-Identifier: MIT OR GPL-2.0-only
#define DEVICE_NAME "gdrdrv"
#include "stand_in.h"
