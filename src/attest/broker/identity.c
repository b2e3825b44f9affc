/* The server's TLS certificate, which may be renewed while it runs. */
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "attest/broker/server.h"

DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

static int fail(struct error *error, const char *path)
{
	const unsigned long code = ERR_get_error();
	const char *cause = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
						   : ERR_reason_error_string(code);

	ERR_clear_error();
	return error_set(error, -EINVAL, "cannot use %s for TLS: %s", path,
			 cause ?: "unknown cause");
}

static bool has_changed(const char *path, struct stat *seen)
{
	const struct stat last = *seen;

	if (stat(path, seen) < 0)
		*seen = (struct stat){};
	return seen->st_ino != last.st_ino || seen->st_size != last.st_size ||
	       seen->st_ctim.tv_sec != last.st_ctim.tv_sec ||
	       seen->st_ctim.tv_nsec != last.st_ctim.tv_nsec;
}

int identity_refresh(struct identity *identity, struct error *error)
{
	const bool certificate = has_changed(identity->certificate, &identity->seen[0]);
	const bool key = has_changed(identity->key, &identity->seen[1]);
	CLEANUP(SSL_CTX_freep) SSL_CTX *context = NULL;

	if (identity->context && !certificate && !key)
		return 0;
	context = SSL_CTX_new(TLS_server_method());
	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
	    !SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") ||
	    !SSL_CTX_use_certificate_chain_file(context, identity->certificate))
		return fail(error, identity->certificate);
	/* An empty password, or OpenSSL would ask on the terminal. */
	SSL_CTX_set_default_passwd_cb_userdata(context, "");
	if (!SSL_CTX_use_PrivateKey_file(context, identity->key, SSL_FILETYPE_PEM) ||
	    !SSL_CTX_check_private_key(context))
		return fail(error, identity->key);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_free(identity->context);
	identity->context = TAKE_PTR(context);
	return 1;
}

void identity_done(struct identity *identity)
{
	SSL_CTX_free(identity->context);
	free(identity->certificate);
	free(identity->key);
}
