/*
 * A pod's identity: what the guard keeps of the API's object. It has "uid", "name", "namespace" and
 * "labels", and where they apply "owner", "containers" by id, "image", "claims" and "dynamic".
 */
#pragma once

#include "abi/pod.h"
#include "base/json.h"
#include "policy/policy.h"

#define POD_KEY_SIZE (POD_DIGITS + 1)

/* The digits of a uid, or of the name of a pod's cgroup. Returns false if it is neither. */
bool pod_key(const char *text, char key[static POD_KEY_SIZE]);

/* As the kernel programs know it. */
uint64_t pod_hash(const char *key);

/* Whether an object's name is safe in a path. */
bool pod_name_is_plain(const char *name);

/* NULL if the object is no sound pod. The key of a static pod is not its mirror's uid. */
json_t *pod_identify(const json_t *object, char key[static POD_KEY_SIZE]);

const struct policy_tenant *pod_tenant(const struct policy *policy, const json_t *identity);

/* The keys of the pods that have a cgroup, as the keys of an object. */
json_t *pods_running(void);
