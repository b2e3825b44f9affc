/* Events as a person reads them. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/json.h"

struct render {
	FILE *out;
	bool color;
	size_t tenant_width; /* starts at 0, and grows to fit the names seen */
};

/* Writes an event or a notice. It must come from line_parse(), which has made its text safe. */
void render_line(struct render *render, const json_t *line);
