/* Making and opening a store, and reaching its token. */
#include "attest/broker/store.h"

#include <openssl/rand.h>
#include <string.h>

#include "attest/broker/audit.h"
#include "attest/broker/certificate.h"
#include "attest/broker/softhsm.h"

#define SETTINGS_SIZE_MAX (1 << 16)
#define PIN_SIZE_MAX 1024
#define EMBEDDED_LABEL "gpuguard"

static const char *environment_name(bool test)
{
	return test ? "test" : "production";
}

static int settings_load(struct keystore *store, struct error *error)
{
	cleanup_bytes struct bytes text = {};
	const char *environment;
	char path[PATH_MAX];
	json_int_t format;
	int r = bytes_read(folder_path(path, store->folder, "store.json"), SETTINGS_SIZE_MAX, &text,
			   error);

	if (r == -ENOENT)
		return error_set(error, r, "%s is not a key store: make one with `broker init`",
				 store->folder);
	if (r < 0)
		return r;
	store->settings =
		json_loadb((const char *)text.data, text.len, JSON_REJECT_DUPLICATES, NULL);
	format = json_integer_value(json_object_get(store->settings, "format"));
	if (format && format != KEYSTORE_FORMAT)
		return error_set(error, -EPROTONOSUPPORT,
				 "%s has format %lld, and this release reads %d", path, format,
				 KEYSTORE_FORMAT);
	environment = json_text_at(store->settings, "environment");
	store->test = strcmp(environment, "test") == 0;
	if (!format || strcmp(environment, environment_name(store->test)) != 0 ||
	    !*json_text_at(store->settings, "token") ||
	    !*json_text_at(store->settings, "wrapping_key"))
		return error_set(error, -EBADMSG, "%s is damaged", path);
	return 0;
}

static struct keystore *keystore_new(const char *folder)
{
	cleanup_free struct keystore *store = calloc(1, sizeof(*store));

	return store && (store->folder = strdup(folder)) ? TAKE_PTR(store) : NULL;
}

int keystore_open(const char *folder, struct keystore **ret, struct error *error)
{
	cleanup_keystore struct keystore *store = keystore_new(folder);
	int r;

	if (!store)
		return error_set(error, -ENOMEM, "cannot open %s: %m", folder);
	if ((r = settings_load(store, error)) < 0)
		return r;
	*ret = TAKE_PTR(store);
	return 0;
}

static void disconnect(struct keystore *store)
{
	hsm_close(TAKE_PTR(store->hsm));
	softhsm_stop(TAKE_PTR(store->softhsm));
}

void keystore_close(struct keystore *store)
{
	if (!store)
		return;
	disconnect(store);
	json_decref(store->settings);
	free(store->folder);
	free(store);
}

int keystore_connect(struct keystore *store, bool create, struct error *error)
{
	const char *module = json_text_at(store->settings, "module");
	struct hsm_options options = { .module = module,
				       .token = json_text_at(store->settings, "token"),
				       .key = json_text_at(store->settings, "wrapping_key"),
				       .create_token = create && !*module,
				       .create_key = create };
	cleanup_bytes struct bytes pin = {};
	char path[PATH_MAX];
	int r;

	if (store->hsm && hsm_is_logged_in(store->hsm))
		return 0;
	/* A token locks itself after a few tries. */
	if (store->pin_refused)
		return error_set(
			error, -EKEYREJECTED,
			"the token refused the PIN, which is not tried again until a restart");
	disconnect(store);
	r = bytes_read(*module ? json_text_at(store->settings, "pin_file")
			       : folder_path(path, store->folder, "pin"),
		       PIN_SIZE_MAX, &pin, error);
	if (r < 0)
		return r;
	options.pin = (const char *)pin.data;
	((char *)pin.data)[strcspn(options.pin, "\r\n")] = '\0';
	if (!*module) {
		if ((r = softhsm_start(store->folder, create, &store->softhsm, error)) < 0)
			return r;
		options.module = store->softhsm->module;
	}
	r = hsm_open(&options, &store->hsm, error);
	store->pin_refused = r == -EKEYREJECTED;
	return r;
}

int keystore_audit(const struct keystore *store, const char *event, const char *decision,
		   json_t *details, struct error *error)
{
	cleanup_json json_t *record = audit_record(event, decision, details);

	json_object_set_new(record, "environment", json_string(environment_name(store->test)));
	json_object_set_new(record, "uid", json_integer(getuid()));
	return audit_write(store->folder, record, error);
}

/*
 * store.json is written last, so a folder without it has never given out a key, unless the file was
 * lost. The marker tells the two apart: only what a killed `init` left is replaced.
 */
static int folder_claim(const char *folder, struct error *error)
{
	static const char *const own[] = { "keys", "token", "pin", "ca.crt", "tls.crt", "tls.key" };
	char marker[PATH_MAX], path[PATH_MAX];
	const bool unfinished = access(folder_path(marker, folder, "unfinished"), F_OK) == 0;

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (access(folder_path(path, folder, own[i]), F_OK) < 0)
			continue;
		/* rmdir() spares a folder that has keys. */
		if (!unfinished || (i == 0 ? rmdir(path) : folder_remove(path)) < 0)
			return error_set(error, -EEXIST, "%s is in the way of a new store", path);
	}
	return bytes_write(marker, (struct bytes){}, 0600, error);
}

static int text_save(const char *folder, const char *name, const char *text, struct error *error)
{
	char path[PATH_MAX];

	if (!text)
		return error_set(error, -ENOMEM, "cannot write %s: %m", name);
	return bytes_write(folder_path(path, folder, name),
			   (struct bytes){ (const uint8_t *)text, strlen(text) }, 0600, error);
}

static int token_embed(struct keystore *store, struct error *error)
{
	cleanup_json json_t *pin = NULL;
	uint8_t random[24];
	int r;

	if (RAND_priv_bytes(random, sizeof(random)) > 0)
		pin = bytes_encode(random, sizeof(random), ENCODING_HEX);
	if ((r = text_save(store->folder, "pin", json_string_value(pin), error)) < 0 ||
	    (r = keystore_connect(store, true, error)) < 0)
		return r;
	hsm_close(TAKE_PTR(store->hsm));
	return softhsm_keep(store->softhsm, store->folder, error);
}

/* Not realpath(): a mounted Secret is a link whose target changes. */
static json_t *path_absolute(const char *path)
{
	cleanup_free char *here = get_current_dir_name();

	return *path == '/' ? json_string(path) : here ? json_sprintf("%s/%s", here, path) : NULL;
}

static json_t *settings_make(const struct keystore_options *options)
{
	cleanup_json json_t *settings = json_pack(
		"{si ss ss ss}", "format", KEYSTORE_FORMAT, "environment",
		environment_name(options->test), "token", options->token ?: EMBEDDED_LABEL,
		"wrapping_key", options->wrapping_key ?: "gpuguard-wrap");

	if (options->module &&
	    (json_object_set_new(settings, "module",
				 strchr(options->module, '/') ? path_absolute(options->module)
							      : json_string(options->module)) ||
	     json_object_set_new(settings, "pin_file", path_absolute(options->pin_file))))
		return NULL;
	return TAKE_PTR(settings);
}

static int store_fill(struct keystore *store, const struct keystore_options *options,
		      struct error *error)
{
	uint8_t probe[KEY_SIZE] = {}, wrapped[HSM_WRAPPED_SIZE];
	cleanup_free char *settings = NULL;
	char path[PATH_MAX];
	int r;

	store->test = options->test;
	store->settings = settings_make(options);
	if (!store->settings)
		return error_set(error, -EINVAL, "the PKCS#11 labels and paths must be UTF-8");
	settings = json_dumps(store->settings, JSON_INDENT(1));
	if ((r = folder_claim(store->folder, error)) < 0 ||
	    (!options->module && (r = token_embed(store, error)) < 0) ||
	    (r = keystore_connect(store, options->module, error)) < 0 ||
	    (r = hsm_wrap(store->hsm, "probe", probe, wrapped, error)) < 0 ||
	    (r = certificate_create(store->folder, options->names, options->name_count, error)) <
		    0 ||
	    (r = folder_make(folder_path(path, store->folder, "keys"), error)) < 0 ||
	    (r = keystore_audit(store, "store.init", "done", NULL, error)) < 0 ||
	    (r = text_save(store->folder, "store.json", settings, error)) < 0)
		return r;
	unlink(folder_path(path, store->folder, "unfinished"));
	return 1;
}

int keystore_create(const char *folder, const struct keystore_options *options, struct error *error)
{
	cleanup_close int lock = -EBADF;
	cleanup_keystore struct keystore *store = keystore_new(folder);
	int r;

	if (!store)
		return error_set(error, -ENOMEM, "cannot make %s: %m", folder);
	if ((r = folder_make(folder, error)) < 0)
		return r;
	if ((lock = folder_lock(folder, KEYSTORE_LOCK_WAIT_S, error)) < 0)
		return lock;
	r = settings_load(store, error);
	if (r == -ENOENT)
		return store_fill(store, options, error);
	if (r == 0 && (!options->if_missing || store->test != options->test))
		return error_set(error, -EEXIST, "%s is a %s store already", folder,
				 environment_name(store->test));
	return r;
}
