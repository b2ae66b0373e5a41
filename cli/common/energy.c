// SPDX-License-Identifier: LGPL-2.1-or-later
/* The units of the energy registers. The exceptions are those of Linux's RAPL drivers. */
#include <string.h>

#include "common/cli.h"
#include "common/energy.h"

#define AMD_UNIT	0xc0010299
#define AMD_CORE	0xc001029a
#define AMD_PACKAGE	0xc001029b
#define INTEL_UNIT	0x606
#define INTEL_PACKAGE	0x611
#define INTEL_DRAM	0x619
#define INTEL_CORES	0x639
#define INTEL_GRAPHICS	0x641

/* Models of family 6. Servers from Haswell to Ice Lake, and Xeon Phi: */
static const uint8_t fixed_dram_unit[] = { 0x3f, 0x4f, 0x55, 0x56, 0x57, 0x6a, 0x6c, 0x85 };
/* Silvermont and Airmont: */
static const uint8_t unit_in_microjoules[] = { 0x37, 0x4a, 0x4c, 0x5a };

#define IS_ONE_OF(info, models) \
	((info).family == 6 && memchr(models, (int)(info).model, sizeof(models)))

static uint32_t unit_register(uint32_t msr)
{
	switch (msr) {
	case AMD_CORE:
	case AMD_PACKAGE:
		return AMD_UNIT;
	case INTEL_PACKAGE:
	case INTEL_DRAM:
	case INTEL_CORES:
	case INTEL_GRAPHICS:
		return INTEL_UNIT;
	}
	return 0;
}

int cli_energy_unit(int dev, unsigned int cpu, uint32_t msr, double *joules)
{
	struct pmcx_info info;
	uint64_t units;
	double power;
	int err;

	*joules = 0;
	if (!unit_register(msr))
		return 0;
	err = pmcx_info(dev, &info) ?: pmcx_msr_read(dev, cpu, unit_register(msr), &units);
	if (err)
		return err;

	power = 1U << (units >> 8 & 0x1f);
	if (msr == INTEL_DRAM && IS_ONE_OF(info, fixed_dram_unit))
		power = 1U << 16;
	*joules = IS_ONE_OF(info, unit_in_microjoules) ? power / 1e6 : 1 / power;
	return 0;
}
