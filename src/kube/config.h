/* Where the API server is, and the credentials for it. */
#pragma once

#include <stddef.h>

#include "net/url.h"

/* Given in place, in a file, or not at all. */
struct kube_credential {
	char *data, *file;
};

struct kube_config {
	struct net_url url; /* its path does not end in a slash, and is usually empty */
	char *server_name;
	struct kube_credential ca, certificate, key, token;
};

/* A kubeconfig's current context. Reads no file. Free the config even after a failure. */
int kube_config_parse(const char *bytes, size_t len, struct kube_config *config,
		      struct error *error);

/* Each also reads the files that are named, except the token, which rotates. */
int kube_config_load(const char *path, struct kube_config *config, struct error *error);
int kube_config_in_cluster(const char *folder, struct kube_config *config, struct error *error);

void kube_config_free(struct kube_config *config);

/* The whole of a file of credentials, terminated. Returns its length or a negative errno. */
int kube_config_read(int dir, const char *path, char **ret);
