// SPDX-License-Identifier: LGPL-2.1-or-later
/* The energy registers. The exceptions among their units are those of Linux's RAPL drivers. */
#include "internal.h"

#define AMD_UNIT	0xc0010299
#define INTEL_UNIT	0x606
#define INTEL_DRAM	0x619

static const struct pmcx_energy registers[] = {
	{ "package", 0xc001029b, AMD_UNIT },
	{ "core", 0xc001029a, AMD_UNIT },
	{ "package", 0x611, INTEL_UNIT },
	{ "dram", INTEL_DRAM, INTEL_UNIT },
	{ "cores", 0x639, INTEL_UNIT },
	{ "graphics", 0x641, INTEL_UNIT },
};

/* Models of family 6. Servers from Haswell to Ice Lake, and Xeon Phi: */
static const uint8_t fixed_dram_unit[] = { 0x3f, 0x4f, 0x55, 0x56, 0x57, 0x6a, 0x6c, 0x85 };
/* Silvermont and Airmont: */
static const uint8_t unit_in_microjoules[] = { 0x37, 0x4a, 0x4c, 0x5a };

#define IS_ONE_OF(info, models) \
	((info).family == 6 && memchr(models, (int)(info).model, sizeof(models)))

const struct pmcx_energy *pmcx_energy_at(unsigned int index)
{
	return index < ARRAY_SIZE(registers) ? &registers[index] : NULL;
}

const struct pmcx_energy *pmcx_energy_find(uint32_t msr)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (registers[i].msr == msr)
			return &registers[i];
	return NULL;
}

int pmcx_energy_unit(int dev, unsigned int cpu, uint32_t msr, double *joules)
{
	const struct pmcx_energy *energy = pmcx_energy_find(msr);
	struct pmcx_info info;
	uint64_t units;
	double power;
	int err;

	*joules = 0;
	if (!energy)
		return 0;
	err = pmcx_info(dev, &info) ?: pmcx_msr_read(dev, cpu, energy->unit_msr, &units);
	if (err)
		return err;

	power = 1U << (units >> 8 & 0x1f);
	if (msr == INTEL_DRAM && IS_ONE_OF(info, fixed_dram_unit))
		power = 1U << 16;
	*joules = IS_ONE_OF(info, unit_in_microjoules) ? power / 1e6 : 1 / power;
	return 0;
}
