/* Shared by the tests of src/attest/verify. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "attest/verify/x509.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint32_t random_below(uint32_t limit)
{
	static uint64_t seed = 7;

	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(seed >> 33) % limit;
}

/* That the only reason starts with this text, or that there is none if it is NULL. */
static inline void reason_expect(const struct appraisal *appraisal, const char *start)
{
	const char *first = json_string_value(json_array_get(appraisal->reasons, 0)) ?: "no reason";

	if (json_array_size(appraisal->reasons) != (start ? 1 : 0) ||
	    (start && strncmp(first, start, strlen(start)) != 0))
		fail_msg("expected %s; got %zu, first: %s", start ?: "no reason",
			 json_array_size(appraisal->reasons), first);
}

__attribute__((format(printf, 1, 2))) static inline struct reference *
reference_of(const char *format, ...)
{
	struct reference *reference = NULL;
	char text[4096] = "version: 1\n";
	const size_t len = strlen(text);
	struct error error;
	va_list args;

	va_start(args, format);
	vsnprintf(text + len, sizeof(text) - len, format, args);
	va_end(args);
	if (reference_parse("p", text, strlen(text), &reference, &error) < 0)
		fail_msg("%s", error.text);
	return reference;
}

#define HEX32(pair)                                                                               \
	pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair \
		pair pair pair pair pair pair pair pair pair pair pair pair pair pair
#define HEX48(pair) \
	HEX32(pair) pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair
#define PINNED_SNP "snp: {measurements: " HEX48("aa") "}\n"
#define PINNED_TDX "tdx: {mrtd: [], rtmr0: [], rtmr1: [], rtmr2: []}\n"
