#pragma once

#include "base/json.h"

#define KUBE_DEPTH_MAX 64

/*
 * Parses a reply, or returns NULL. The API server stores things that jansson refuses, and one such
 * pod must not hide the rest of a list. So a NUL or half a surrogate pair becomes U+FFFD, and what
 * is nested deeper than KUBE_DEPTH_MAX is emptied.
 */
json_t *kube_decode(const char *bytes, size_t len);
