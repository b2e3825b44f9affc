/* The keys of a reference policy. Private to reference.c. */
#pragma once

#include "attest/verify/reference.h"
#include "policy/document.h"

/* The reference starts as reference_defaults, and needs clearing even after a failure. */
int reference_schema_read(struct report *report, const struct node *root,
			  struct reference *reference);
void reference_schema_clear(struct reference *reference);
