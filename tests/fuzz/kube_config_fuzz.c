/* Any bytes, taken as a kubeconfig and as a URL. */
#include <assert.h>
#include <string.h>

#include "base/cleanup.h"
#include "kube/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(kube_config_free) struct kube_config config = {};
	cleanup_free char *text = strndup((const char *)data, size);
	struct net_url url;
	struct error error;

	if (kube_config_parse((const char *)data, size, &config, &error) == 0)
		assert(config.url.tls || net_url_is_loopback(&config.url));
	if (net_url_parse(text, &url, &error) == 0)
		assert(url.port && *url.path == '/' && !strpbrk(url.path, " \r\n") &&
		       !strpbrk(url.authority, " \r\n/"));
	return 0;
}
