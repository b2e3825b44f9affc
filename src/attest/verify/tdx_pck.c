/* The SGX extension of a PCK certificate: sequences of (OID, value). */
#include <openssl/err.h>
#include <string.h>

#include "attest/verify/tdx.h"

#define OID_TCB TDX_PCK_OID ".2"
#define OID_PCE_ID TDX_PCK_OID ".3"
#define OID_FMSPC TDX_PCK_OID ".4"
#define ENTRIES_MAX 64

static void sequence_free(ASN1_SEQUENCE_ANY *sequence)
{
	sk_ASN1_TYPE_pop_free(sequence, ASN1_TYPE_free);
}

DEFINE_CLEANUP(ASN1_SEQUENCE_ANY *, sequence_free)
DEFINE_CLEANUP(ASN1_TYPE *, ASN1_TYPE_free)
#define cleanup_sequence CLEANUP(sequence_freep)
#define cleanup_value CLEANUP(ASN1_TYPE_freep)

static ASN1_SEQUENCE_ANY *sequence_of(const ASN1_TYPE *value)
{
	return ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(ASN1_SEQUENCE_ANY), value);
}

/* A new value. NULL unless exactly one entry has the OID, and its value is of this type. */
static ASN1_TYPE *entry_find(const ASN1_SEQUENCE_ANY *entries, const char *oid, int type)
{
	cleanup_value ASN1_TYPE *found = NULL;

	if (sk_ASN1_TYPE_num(entries) > ENTRIES_MAX)
		return NULL;
	for (int i = 0; i < sk_ASN1_TYPE_num(entries); i++) {
		cleanup_sequence ASN1_SEQUENCE_ANY *pair =
			sequence_of(sk_ASN1_TYPE_value(entries, i));
		const ASN1_TYPE *name = sk_ASN1_TYPE_value(pair, 0);
		char text[64] = "";

		if (sk_ASN1_TYPE_num(pair) != 2 || name->type != V_ASN1_OBJECT)
			return NULL;
		OBJ_obj2txt(text, sizeof(text), name->value.object, 1);
		if (strcmp(text, oid) != 0)
			continue;
		if (found)
			return NULL;
		found = sk_ASN1_TYPE_pop(pair);
	}
	return found && found->type == type ? TAKE_PTR(found) : NULL;
}

static bool octets_read(const ASN1_SEQUENCE_ANY *entries, const char *oid, uint8_t *ret, int size)
{
	cleanup_value ASN1_TYPE *value = entry_find(entries, oid, V_ASN1_OCTET_STRING);

	return value && ASN1_TYPE_get_octetstring(value, ret, size) == size;
}

/* Components count from 1, and PCESVN follows them. Returns -1 if it is missing or too large. */
static long svn_read(const ASN1_SEQUENCE_ANY *tcb, int component, long max)
{
	cleanup_value ASN1_TYPE *value = NULL;
	char oid[64];
	long svn;

	snprintf(oid, sizeof(oid), OID_TCB ".%d", component);
	value = entry_find(tcb, oid, V_ASN1_INTEGER);
	svn = value ? ASN1_INTEGER_get(value->value.integer) : -1;
	return svn < 0 || svn > max ? -1 : svn;
}

static bool tcb_read(const ASN1_SEQUENCE_ANY *entries, struct tdx_pck *pck)
{
	cleanup_value ASN1_TYPE *value = entry_find(entries, OID_TCB, V_ASN1_SEQUENCE);
	cleanup_sequence ASN1_SEQUENCE_ANY *tcb = value ? sequence_of(value) : NULL;
	long svn = svn_read(tcb, TDX_SVN_COUNT + 1, UINT16_MAX);

	pck->pcesvn = svn;
	for (int i = 0; svn >= 0 && i < TDX_SVN_COUNT; i++)
		pck->svns[i] = svn = svn_read(tcb, i + 1, UINT8_MAX);
	return svn >= 0;
}

int tdx_pck_parse(struct bytes extension, struct tdx_pck *ret, struct error *error)
{
	cleanup_sequence ASN1_SEQUENCE_ANY *entries =
		extension.len ? d2i_ASN1_SEQUENCE_ANY(NULL, &extension.data, (long)extension.len)
			      : NULL;
	const char *lack = NULL;

	if (!entries)
		lack = "SGX extension";
	else if (!tcb_read(entries, ret))
		lack = "TCB";
	else if (!octets_read(entries, OID_PCE_ID, ret->pce_id, sizeof(ret->pce_id)))
		lack = "PCE id";
	else if (!octets_read(entries, OID_FMSPC, ret->fmspc, sizeof(ret->fmspc)))
		lack = "FMSPC";
	ERR_clear_error();
	return lack ? error_set(error, -EINVAL, "the PCK certificate has no valid %s", lack) : 0;
}
