/* jansson, with this project's cleanup attribute. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"

#define cleanup_json CLEANUP(json_decrefp)
