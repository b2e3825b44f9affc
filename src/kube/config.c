#include "kube/config.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <yaml.h>

#include "base/cleanup.h"

#define FILE_MAX (1 << 20)
#define DEPTH_MAX 64
#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

DEFINE_CLEANUP(EVP_ENCODE_CTX *, EVP_ENCODE_CTX_free)

/* A mapping, or nothing. */
struct section {
	yaml_document_t *document;
	const yaml_node_t *node;
};

static const char *scalar_text(const yaml_node_t *node)
{
	return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value
						      : NULL;
}

static bool is_null(const yaml_node_t *node)
{
	const char *text = scalar_text(node);

	if (!node || !text)
		return false;
	return !*text || (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
			  (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0));
}

/* kubectl writes unset fields as null or as empty strings. */
static struct section section_at(struct section parent, const char *key)
{
	struct section found = { parent.document, NULL };

	if (!parent.node || parent.node->type != YAML_MAPPING_NODE)
		return found;
	for (const yaml_node_pair_t *pair = parent.node->data.mapping.pairs.start;
	     pair < parent.node->data.mapping.pairs.top; pair++) {
		const char *name = scalar_text(yaml_document_get_node(parent.document, pair->key));

		if (name && strcmp(name, key) == 0)
			found.node = yaml_document_get_node(parent.document, pair->value);
	}
	if (is_null(found.node))
		found.node = NULL;
	return found;
}

static const char *text_at(struct section parent, const char *key)
{
	return scalar_text(section_at(parent, key).node);
}

/* The entry of this name in the list "KINDs". With no name, the list's only entry. */
static int entry_find(struct section root, const char *kind, const char *name, struct section *ret,
		      struct error *error)
{
	const yaml_node_t *list;
	ptrdiff_t count = 0;
	char key[16];

	snprintf(key, sizeof(key), "%ss", kind);
	list = section_at(root, key).node;
	if (list && list->type == YAML_SEQUENCE_NODE)
		count = list->data.sequence.items.top - list->data.sequence.items.start;
	for (ptrdiff_t i = 0; i < count; i++) {
		const struct section entry = {
			root.document,
			yaml_document_get_node(root.document, list->data.sequence.items.start[i])
		};

		if (name ? strcmp(text_at(entry, "name") ?: "", name) == 0 : count == 1) {
			*ret = section_at(entry, kind);
			return 0;
		}
	}
	return name ? error_set(error, -EINVAL, "there is no %s named %s", kind, name)
		    : error_set(error, -EINVAL, "current-context selects no %s", kind);
}

static int text_copy(const char *text, char **ret, struct error *error)
{
	return !text || (*ret = strdup(text)) ? 0 : error_set(error, -ENOMEM, "%m");
}

static int credential_take(struct section section, const char *key, struct kube_credential *ret,
			   struct error *error)
{
	CLEANUP(EVP_ENCODE_CTX_freep) EVP_ENCODE_CTX *decoder = NULL;
	const char *text;
	int len, rest;
	char name[48];

	snprintf(name, sizeof(name), "%s-data", key);
	text = text_at(section, name);
	if (!text)
		return text_copy(text_at(section, key), &ret->file, error);

	decoder = EVP_ENCODE_CTX_new();
	ret->data = calloc(1, strlen(text) + 1);
	if (!decoder || !ret->data)
		return error_set(error, -ENOMEM, "%m");
	EVP_DecodeInit(decoder);
	if (EVP_DecodeUpdate(decoder, (unsigned char *)ret->data, &len, (const unsigned char *)text,
			     (int)strlen(text)) < 0 ||
	    EVP_DecodeFinal(decoder, (unsigned char *)ret->data + len, &rest) < 0 || !*ret->data)
		return error_set(error, -EINVAL, "%s is not base64", name);
	return 0;
}

static int server_take(const char *server, struct net_url *url, struct error *error)
{
	cleanup_free char *text = NULL;
	struct error cause;

	if (!server)
		return error_set(error, -EINVAL, "the cluster has no server");
	if (asprintf(&text, "%s%s", strstr(server, "://") ? "" : "https://", server) < 0)
		return error_set(error, -ENOMEM, "%m");
	if (net_url_parse(text, url, &cause) < 0)
		return error_set(error, -EINVAL, "server: %s", cause.text);
	if (!url->http || strchr(url->path, '?'))
		return error_set(error, -EINVAL, "server: must be an https URL with no query");
	if (!url->tls && !net_url_is_loopback(url))
		return error_set(error, -EINVAL,
				 "server: plain http is allowed only to loopback; use https");
	for (size_t len = strlen(url->path); len && url->path[len - 1] == '/';)
		url->path[--len] = '\0';
	return 0;
}

/* Ignoring one of these would connect in another way, or as someone else, than the file says. */
static int unsupported_refuse(struct section cluster, struct section user, struct error *error)
{
	static const char credentials[] = "use a token, a tokenFile or a client certificate";
	const char *insecure = text_at(cluster, "insecure-skip-tls-verify");
	const struct {
		struct section section;
		const char *key, *advice;
	} refused[] = {
		{ cluster, "proxy-url", "name a server that this host reaches directly" },
		{ user, "exec", credentials },
		{ user, "auth-provider", credentials },
		{ user, "username", credentials },
		{ user, "as", "use that user's own credentials" },
	};

	if (insecure && strcasecmp(insecure, "false") != 0 && strcasecmp(insecure, "no") != 0)
		return error_set(
			error, -EINVAL,
			"insecure-skip-tls-verify is not supported: set certificate-authority, and tls-server-name if the name differs");
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (section_at(refused[i].section, refused[i].key).node)
			return error_set(error, -EINVAL, "%s is not supported: %s", refused[i].key,
					 refused[i].advice);
	return 0;
}

static int context_take(struct section root, struct kube_config *config, struct error *error)
{
	struct section context = {}, cluster = {}, user = {};
	int r;

	if (!root.node || root.node->type != YAML_MAPPING_NODE)
		return error_set(error, -EINVAL, "not a kubeconfig");
	if ((r = entry_find(root, "context", text_at(root, "current-context"), &context, error)) ||
	    (r = entry_find(root, "cluster", text_at(context, "cluster"), &cluster, error)) ||
	    (text_at(context, "user") &&
	     (r = entry_find(root, "user", text_at(context, "user"), &user, error))) ||
	    (r = unsupported_refuse(cluster, user, error)) ||
	    (r = server_take(text_at(cluster, "server"), &config->url, error)) ||
	    (r = text_copy(text_at(cluster, "tls-server-name"), &config->server_name, error)) ||
	    (r = credential_take(cluster, "certificate-authority", &config->ca, error)) ||
	    (r = credential_take(user, "client-certificate", &config->certificate, error)) ||
	    (r = credential_take(user, "client-key", &config->key, error)) ||
	    (r = text_copy(text_at(user, "token"), &config->token.data, error)))
		return r;
	return text_copy(text_at(user, "tokenFile"), &config->token.file, error);
}

/* libyaml's time grows with the square of the depth. */
static bool is_too_deep(const char *bytes, size_t len)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser = {};
	yaml_event_t event;
	int depth = 0;

	if (!yaml_parser_initialize(&parser))
		return false;
	yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, len);
	while (depth <= DEPTH_MAX && yaml_parser_parse(&parser, &event) && event.type) {
		depth += event.type == YAML_SEQUENCE_START_EVENT ||
			 event.type == YAML_MAPPING_START_EVENT;
		depth -= event.type == YAML_SEQUENCE_END_EVENT ||
			 event.type == YAML_MAPPING_END_EVENT;
		yaml_event_delete(&event);
	}
	return depth > DEPTH_MAX;
}

int kube_config_parse(const char *bytes, size_t len, struct kube_config *config,
		      struct error *error)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser = {};
	yaml_document_t document;
	int r;

	if (is_too_deep(bytes, len))
		return error_set(error, -EINVAL, "nested more than %d deep", DEPTH_MAX);
	if (!yaml_parser_initialize(&parser))
		return error_set(error, -ENOMEM, "%m");
	yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, len);
	if (!yaml_parser_load(&parser, &document))
		return error_set(error, -EINVAL, "line %zu: %s", parser.problem_mark.line + 1,
				 parser.problem ?: "not YAML");
	r = context_take((struct section){ &document, yaml_document_get_root_node(&document) },
			 config, error);
	yaml_document_delete(&document);
	return r;
}

int kube_config_read(int dir, const char *path, char **ret)
{
	cleanup_close int fd = openat(dir, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	cleanup_free char *text = fd < 0 ? NULL : malloc(FILE_MAX + 1);
	ssize_t len = 0, got;

	if (!text)
		return errno ? -errno : -EIO;
	while ((got = read(fd, text + len, FILE_MAX + 1 - len)) > 0)
		len += got;
	if (got < 0 || len > FILE_MAX)
		return got < 0 ? -errno : -EFBIG;
	text[len] = '\0';
	*ret = realloc(text, len + 1) ?: text;
	text = NULL;
	return (int)len;
}

/* folder is empty or ends in a slash. */
static int credentials_read(const char *folder, struct kube_config *config, struct error *error)
{
	struct kube_credential *all[] = { &config->ca, &config->certificate, &config->key,
					  &config->token };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		char *path;
		int r;

		if (!all[i]->file)
			continue;
		if (asprintf(&path, "%s%s", *all[i]->file == '/' ? "" : folder, all[i]->file) < 0)
			return error_set(error, -ENOMEM, "%m");
		free(all[i]->file);
		all[i]->file = path;
		r = all[i] == &config->token ? 0 : kube_config_read(AT_FDCWD, path, &all[i]->data);
		if (r < 0)
			return error_set(error, r, "cannot read %s: %m", path);
	}
	return 0;
}

int kube_config_load(const char *path, struct kube_config *config, struct error *error)
{
	cleanup_free char *text = NULL, *folder = strndup(path, basename(path) - path);
	int r = folder ? kube_config_read(AT_FDCWD, path, &text) : -ENOMEM;
	struct error cause;

	if (r < 0)
		return error_set(error, r, "cannot read %s: %m", path);
	if ((r = kube_config_parse(text, r, config, &cause)) < 0 ||
	    (r = credentials_read(folder, config, &cause)) < 0)
		return error_set(error, r, "%s: %s", path, cause.text);
	return 0;
}

int kube_config_in_cluster(const char *folder, struct kube_config *config, struct error *error)
{
	const char *host = getenv("KUBERNETES_SERVICE_HOST"),
		   *port = getenv("KUBERNETES_SERVICE_PORT");
	cleanup_free char *server = NULL, *prefix = NULL;
	bool bare_v6;
	int r;

	if (!host || !*host)
		return error_set(
			error, -EINVAL,
			"KUBERNETES_SERVICE_HOST is not set: outside a pod, give --kubeconfig");
	bare_v6 = *host != '[' && strchr(host, ':');
	if (asprintf(&server, "https://%s%s%s:%s", bare_v6 ? "[" : "", host, bare_v6 ? "]" : "",
		     port && *port ? port : "443") < 0 ||
	    asprintf(&prefix, "%s/", folder ?: SERVICE_ACCOUNT) < 0)
		return error_set(error, -ENOMEM, "%m");
	if ((r = server_take(server, &config->url, error)) ||
	    (r = text_copy("ca.crt", &config->ca.file, error)) ||
	    (r = text_copy("token", &config->token.file, error)))
		return r;
	return credentials_read(prefix, config, error);
}

void kube_config_free(struct kube_config *config)
{
	struct kube_credential *all[] = { &config->ca, &config->certificate, &config->key,
					  &config->token };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		free(all[i]->data);
		free(all[i]->file);
	}
	free(config->server_name);
}
