/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The catalogue of registers, which linux/pmcx/register.h describes. It needs no module. */
#ifndef LIBPMCX_REGISTER_H
#define LIBPMCX_REGISTER_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The catalogue's rows in turn; NULL after the last. */
const struct pmcx_register *pmcx_register_at(unsigned int index);

/* The row with this address; NULL if there is none, or this CPU has another register there. */
const struct pmcx_register *pmcx_register_find(uint32_t msr);

/* Whether some CPUs have another register at @msr than the catalogue's. */
bool pmcx_register_is_reused(uint32_t msr);

/* Whether @msr has a counter, and @mask has all of its bits. */
bool pmcx_register_is_counter(uint32_t msr, uint64_t mask);

/* Writes the register's name, or else its address in hex, and returns @name. */
const char *pmcx_register_name(uint32_t msr, char name[PMCX_REGISTER_NAME_MAX]);

/*
 * Takes a name or an alias in any letter case, with or without the kernel's
 * prefixes, or an address in decimal or 0x hex. A failure suggests a name.
 * The name of a register whose address this CPU uses for another gives -ENODEV.
 */
int pmcx_register_parse(const char *text, uint32_t *msr);

/* Some bits of a register. */
struct pmcx_bits {
	uint32_t msr;
	unsigned int shift;	/* the lowest of them */
	uint64_t mask;
	const struct pmcx_field *field;	/* NULL unless they were given by name */
};

int pmcx_bits_parse_sized(const char *text, struct pmcx_bits *bits, size_t size);

/* Takes REGISTER, REGISTER.FIELD, REGISTER.BIT or REGISTER.HIGH:LOW. */
static inline int pmcx_bits_parse(const char *text, struct pmcx_bits *bits)
{
	return pmcx_bits_parse_sized(text, bits, sizeof(*bits));
}

/* Takes decimal or 0x hex, and refuses a sign, a blank, junk and an overflow. */
int pmcx_number_parse(const char *text, uint64_t *number);

#ifdef __cplusplus
}
#endif

#endif
