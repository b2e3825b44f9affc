/* Intel's signed JSON: the bytes taken as signed are the member, and any member can be judged. */
#include <assert.h>

#include "attest/verify/tdx.h"
#include "attest/verify/tdx_status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct tdx_qe_report qe = { .isvsvn = { 4 } };
	static const struct tdx_quote quote = { .body_type = TDX_BODY_1_5,
						.body.tee_tcb_svn = { 3, 1 },
						.qe_report = &qe };
	cleanup_json json_t *envelope = json_loadb((const char *)data, size, 0, NULL),
			    *member = NULL;
	cleanup_bytes struct bytes signed_text = {}, signature = {};
	cleanup_appraisal struct appraisal appraisal = {};
	struct error error;

	if (tdx_envelope_open((struct bytes){ data, size }, "tcbInfo", &signed_text, &signature,
			      &error) < 0)
		return 0;
	member = json_loadb((const char *)signed_text.data, signed_text.len, 0, NULL);
	if (json_is_object(json_object_get(envelope, "tcbInfo")))
		assert(json_equal(member, json_object_get(envelope, "tcbInfo")));
	tdx_status_check(&quote, &(struct tdx_pck){}, member, member, &(struct verify_context){},
			 &appraisal);
	return 0;
}
