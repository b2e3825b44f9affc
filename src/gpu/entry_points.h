/* The functions of NVIDIA's and AMD's libraries that the guard probes. */
#pragma once

#include "abi/sighting.h"

struct entry_point {
	const char *name; /* without the suffixes of its variants; may end in "*" */
	enum entry_role role;
	int argument; /* from 0 */
};

/* The index in the table of an exported function, or -ENOENT. */
int entry_point_find(const char *symbol);

/* An index past the table gives an entry named "unknown". */
const struct entry_point *entry_point_at(unsigned int index);
