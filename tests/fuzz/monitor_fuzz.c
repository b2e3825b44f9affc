/* Any bytes, taken as a record of the kernel's log, a command line, or an entry of a UVM queue. */
#include <assert.h>
#include <string.h>

#include "base/cleanup.h"
#include "gpu/uvm_queue.h"
#include "gpu/vllm.h"
#include "gpu/xid.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = calloc(1, size + 1);
	uint16_t ports[VLLM_PORTS_MAX];
	struct uvm_tally tally = {};
	uint64_t sequence;
	struct xid xid;

	memcpy(text, data, size);
	if (xid_parse(text, &sequence, &xid))
		assert(!strchr(xid.bus, '/') && xid.text <= text + size);
	for (size_t i = vllm_event_ports(text, size, ports); i-- > 0;)
		assert(ports[i]);
	if (size >= UVM_ENTRY_SIZE(size % 2))
		uvm_entry_tally(data, size % 2, &tally);
	assert(!tally.totals[UVM_FATAL_FAULTS] || (*tally.access && *tally.reason));
	return 0;
}
