// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints a register, or some bits of it, and its fields: read-register HWCR */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pmcx.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct pmcx_register *reg;
	struct pmcx_bits bits;
	uint64_t value;
	int dev;

	if (argc != 2)
		errx(2, "usage: read-register REGISTER[.FIELD]");
	if (pmcx_bits_parse(argv[1], &bits) < 0)
		errx(2, "%s", pmcx_error());

	dev = pmcx_open(O_RDONLY);
	if (dev < 0 || pmcx_msr_read(dev, PMCX_THIS_CPU, bits.msr, &value) < 0)
		errx(1, "%s", pmcx_error());
	close(dev);
	printf("%#" PRIx64 "\n", (value & bits.mask) >> bits.shift);

	/* An address that the catalogue lacks has no fields. */
	reg = pmcx_register_find(bits.msr);
	if (!reg || bits.mask != UINT64_MAX)
		return 0;
	for (const struct pmcx_field *field = reg->fields; field->name; field++)
		if (field->kind != PMCX_FIELD_HIDDEN)
			printf("  %s = %#llx\n", field->name, pmcx_field_get(field, value));
	return 0;
}
