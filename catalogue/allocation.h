/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Rows of pmcx/catalogue.h: cache and bandwidth allocation, with a register for
 * each class of service. Which CPUs share an L2 cache or a switch differs by model.
 */

#define ALLOCATION	LEASED(QOS), WRITABLE, BY_NAME

{
	REG(L3_QOS_CFG, 0xc81, L3_CDP, UNKNOWN, PRIVILEGED, "Separate L3 masks for code and data"),
	ALLOCATION, FIELDS(FLAG(CDP_EN, 0, PLAIN)),
}, {
	REG(L2_QOS_CFG, 0xc82, L2_CDP, UNKNOWN, PRIVILEGED, "Separate L2 masks for code and data"),
	ALLOCATION, FIELDS(FLAG(CDP_EN, 0, PLAIN)),
}, {
	ROW(L3_CBM, 0xc90, 16, 1, L3_CAT, L3, PRIVILEGED, "The L3 ways that a class may fill"),
	ALIASES("L3_CBM_BASE L3_MASK_"), ALLOCATION, FIELDS(FIELD(WAYS, 31, 0, PLAIN)),
}, {
	ROW(L2_CBM, 0xd10, 16, 1, L2_CAT, UNKNOWN, PRIVILEGED, "The L2 ways that a class may fill"),
	ALIASES("L2_CBM_BASE L2_MASK_"), ALLOCATION, FIELDS(FIELD(WAYS, 31, 0, PLAIN)),
}, {
	ROW(MBA_THRTL, 0xd50, 16, 1, INTEL_MBA, L3, PRIVILEGED,
	    "How much a class's memory requests are delayed"),
	ALIASES("MBA_THRTL_BASE"), ALLOCATION, FIELDS(FIELD(DELAY, 15, 0, PLAIN)),
}, {
	ROW(MBA_BW, 0xc0000200, 16, 1, AMD_MBA, L3, PRIVILEGED, "A class's memory bandwidth"),
	ALIASES("MBA_BW_BASE"), ALLOCATION, FIELDS(FIELD(LIMIT, 31, 0, PLAIN)),
}, {
	ROW(SMBA_BW, 0xc0000280, 16, 1, AMD_SMBA, L3, PRIVILEGED,
	    "A class's bandwidth of slow memory"),
	ALIASES("SMBA_BW_BASE"), ALLOCATION, FIELDS(FIELD(LIMIT, 31, 0, PLAIN)),
},
