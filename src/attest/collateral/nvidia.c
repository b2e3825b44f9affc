/* From NVIDIA's services: the RIMs, and an OCSP answer for each certificate that can have one. */
#include <string.h>

#include "attest/collateral/refresh.h"
#include "attest/nvidia/ocsp.h"
#include "attest/nvidia/rim.h"

DEFINE_CLEANUP(OCSP_REQUEST *, OCSP_REQUEST_free)

struct question {
	X509 *cert, *issuer;
	OCSP_REQUEST *request;
};

static int ocsp_judge(const struct item *item, const struct service_reply *file,
		      const struct verify_context *context, struct validity *ret,
		      struct error *error)
{
	const struct question *question = item->subject;
	cleanup_ocsp OCSP_BASICRESP *answer = NULL;
	struct ocsp_status status;
	int r;

	(void)context;
	if ((r = ocsp_read(file->body, &answer, error)) < 0 ||
	    (r = ocsp_status(answer, question->cert, question->issuer, &status, error)) < 0)
		return r;
	/* A responder may leave the nonce out, and the store's file answered an earlier one. */
	if (file->fetched && OCSP_check_nonce(question->request, answer) == 0)
		return error_set(error, -EBADMSG, "it has another request's nonce");
	ret->from = status.from;
	ret->until = status.until;
	if (status.status == V_OCSP_CERTSTATUS_REVOKED)
		ret->detail = "the certificate is revoked or on hold";
	else if (status.status != V_OCSP_CERTSTATUS_GOOD)
		ret->detail = "the responder does not know the certificate";
	return 0;
}

static int chain_refresh(struct refresh *refresh, const x509_list *chain, int first,
			 struct error *error)
{
	for (int i = first; i + 1 < sk_X509_num(chain); i++) {
		X509 *cert = sk_X509_value(chain, i), *issuer = sk_X509_value(chain, i + 1);
		CLEANUP(OCSP_REQUEST_freep) OCSP_REQUEST *request = ocsp_request_new(cert, issuer);
		uint8_t *der = NULL;
		const int len = request ? i2d_OCSP_REQUEST(request, &der) : 0;

		if (len <= 0)
			return error_set(error, -ENOMEM, "cannot make an OCSP request: %m");
		refresh_item(
			refresh,
			&(struct item){ .name = collateral_nvidia_ocsp(cert),
					.service = SERVICE_OCSP,
					.request = { .path = "/", .ocsp = { der, len } },
					.judge = ocsp_judge,
					.subject = &(struct question){ cert, issuer, request } });
		OPENSSL_free(der);
	}
	return 0;
}

struct wanted_rim {
	const struct devices *devices;
	const struct firmware *firmware;
	enum firmware_part part;
};

static int rim_judge(const struct item *item, const struct service_reply *file,
		     const struct verify_context *context, struct validity *ret,
		     struct error *error)
{
	const struct wanted_rim *wanted = item->subject;
	cleanup_rim struct rim rim = {};
	int r = rim_load(file->body, context, &rim, error);

	if (r < 0)
		return r;
	if (strcasecmp(rim.version, wanted->firmware->version) != 0)
		return error_set(error, -EINVAL, "it is for version \"%s\"", rim.version);
	ret->until = rim.until;
	/* NVIDIA reissues RIMs under the same id. */
	for (size_t i = 0; i < wanted->devices->count; i++) {
		const struct device *device = &wanted->devices->list[i];
		cleanup_json json_t *mismatches = NULL;

		if (strcmp(device->firmware[wanted->part].rim_id, wanted->firmware->rim_id) == 0)
			mismatches = rim_mismatches(&rim, device);
		ret->suspect |= json_array_size(mismatches) > 0;
	}
	ret->detail = ret->suspect ? "a device's measurements differ from it" : NULL;
	return 0;
}

/* A RIM that does not verify has no chain to ask about; `verify` says what is wrong with it. */
static int signers_refresh(struct refresh *refresh, struct bytes file, struct error *error)
{
	cleanup_rim struct rim rim = {};

	if (!file.data || rim_load(file, &refresh->context, &rim, error) < 0)
		return 0;
	return chain_refresh(refresh, rim.chain, 0, error);
}

static int rim_refresh(struct refresh *refresh, const struct wanted_rim *wanted,
		       struct error *error)
{
	cleanup_bytes struct bytes file = {};
	char path[256];
	const struct item item = { .name = collateral_nvidia_rim(wanted->firmware->rim_id),
				   .service = SERVICE_RIM,
				   .request.path = path,
				   .judge = rim_judge,
				   .unwrap = rim_unwrap,
				   .subject = wanted };

	if (!item.name.path[0])
		return error_set(error, -EINVAL, "the report lacks a part of the id of its %s",
				 wanted->firmware->name);
	snprintf(path, sizeof(path), "/v1/rim/%s", wanted->firmware->rim_id);
	if (json_object_get(refresh->results, item.name.path) || !refresh_item(refresh, &item))
		return 0;
	return collateral_get(refresh->context.store, item.name, &file, error)
		       ?: signers_refresh(refresh, file, error);
}

static int device_refresh(struct refresh *refresh, const struct evidence *evidence,
			  const struct devices *devices, const struct device *device,
			  struct error *error)
{
	int r = chain_refresh(refresh, device->chain, 1, error);

	for (size_t i = 0; r == 0 && i < FIRMWARE_COUNT; i++) {
		const struct firmware *firmware = &device->firmware[i];

		/* `verify` prefers the evidence's own RIM, which another key may have signed. */
		if (firmware->name)
			r = rim_refresh(refresh, &(struct wanted_rim){ devices, firmware, i },
					error)
				    ?: signers_refresh(refresh,
						       device_rim(device, evidence, firmware),
						       error);
	}
	return r;
}

int refresh_nvidia(struct refresh *refresh, const struct evidence *evidence, struct error *error)
{
	cleanup_devices struct devices devices = {};
	int r = devices_load(evidence, &refresh->context, &devices, error);

	/* Only what a real device signed may become part of an address. */
	for (size_t i = 0; i < devices.count; i++) {
		const struct device *device = &devices.list[i];

		if (!device->appraisal.authentic)
			return error_set(
				error, -EKEYREJECTED, "%s is not authentic: %s",
				*device->folder ? device->folder : "the device",
				json_string_value(json_array_get(device->appraisal.reasons, 0)));
	}
	for (size_t i = 0; r == 0 && i < devices.count; i++)
		r = device_refresh(refresh, evidence, &devices, &devices.list[i], error);
	return r;
}
