/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What Linux maps the generic events to, for raw counters and for a CPU whose sysfs is not here. */
#ifndef LIBPMCX_GENERIC_H
#define LIBPMCX_GENERIC_H

/* The includer has perf_event.h, either Linux's or libpfm4's. */
#include "shared.h"

/* A kind of core is a Zen's generation, 'H' for Hygon, '0' for any other of AMD's, or: */
#define KIND_INTEL	'I'

/*
 * The ranges of Linux's arch/x86/kernel/cpu/amd.c, with the Zen 2 consoles and
 * headsets that it leaves out of family 17h.
 */
static const struct {
	uint8_t family, first, last;
	char kind;
} zen_models[] = {
	{ 0x17, 0x00, 0x2f, '1' }, { 0x17, 0x50, 0x5f, '1' },
	{ 0x17, 0x30, 0x4f, '2' }, { 0x17, 0x60, 0xaf, '2' },
	{ 0x18, 0x00, 0xff, 'H' },	/* Hygon */
	{ 0x19, 0x00, 0x0f, '3' }, { 0x19, 0x20, 0x5f, '3' },
	{ 0x19, 0x10, 0x1f, '4' }, { 0x19, 0x60, 0xaf, '4' },
	{ 0x1a, 0x00, 0x2f, '5' }, { 0x1a, 0x40, 0x4f, '5' },
	{ 0x1a, 0x60, 0x7f, '5' }, { 0x1a, 0xd0, 0xd7, '5' },
	{ 0x1a, 0x50, 0x5f, '6' }, { 0x1a, 0x80, 0xaf, '6' },
	{ 0x1a, 0xc0, 0xcf, '6' }, { 0x1a, 0xd8, 0xef, '6' },
};

static inline char lib_amd_kind(unsigned int family, unsigned int model)
{
	for (size_t i = 0; i < ARRAY_SIZE(zen_models); i++)
		if (family == zen_models[i].family && model >= zen_models[i].first &&
		    model <= zen_models[i].last)
			return zen_models[i].kind;
	return '0';
}

/* Intel's ref-cycles depends on the model, so it is in the generated table. */
static const struct {
	uint8_t id;
	char kinds[15];
	uint64_t config;
} generic_codes[] = {
	{ PERF_COUNT_HW_CPU_CYCLES,		 "0H123456",	0x76 },
	{ PERF_COUNT_HW_CPU_CYCLES,		 "I",		0x3c },
	{ PERF_COUNT_HW_INSTRUCTIONS,		 "0H123456I",	0xc0 },
	{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS,	 "0H123456",	0xc2 },
	{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS,	 "I",		0xc4 },
	{ PERF_COUNT_HW_BRANCH_MISSES,		 "0H123456",	0xc3 },
	{ PERF_COUNT_HW_BRANCH_MISSES,		 "I",		0xc5 },
	{ PERF_COUNT_HW_CACHE_REFERENCES,	 "123456",	0xff60 },
	{ PERF_COUNT_HW_CACHE_REFERENCES,	 "I",		0x4f2e },
	{ PERF_COUNT_HW_CACHE_MISSES,		 "123456",	0x964 },
	{ PERF_COUNT_HW_CACHE_MISSES,		 "I",		0x412e },
	{ PERF_COUNT_HW_BUS_CYCLES,		 "I",		0x13c },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "1",		0x287 },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "23456",	0xa9 },
	{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND,	 "1",		0x187 },
	{ PERF_COUNT_HW_REF_CPU_CYCLES,		 "456",		0x100000120 },
};

/* The code of event @id of PERF_TYPE_HARDWARE on a general counter, or 0. */
static inline uint64_t lib_generic_code(char kind, uint64_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_codes); i++)
		if (generic_codes[i].id == id && strchr(generic_codes[i].kinds, kind))
			return generic_codes[i].config;
	return 0;
}

#endif
