// SPDX-License-Identifier: GPL-2.0
/* CPU lists, and the other short arguments: registers, their bits and numbers. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct pmcx_cpus cpus;
	struct pmcx_bits bits;
	uint64_t number;

	if (accepted(pmcx_cpus_parse(&cpus, text)))
		assert(pmcx_cpus_has(&cpus, pmcx_cpus_next(&cpus, -1)));
	if (accepted(pmcx_bits_parse(text, &bits)))
		assert(bits.mask >> bits.shift & 1);
	accepted(pmcx_number_parse(text, &number));
	free(text);
	return 0;
}
