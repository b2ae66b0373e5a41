// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen2,zen5,savic,skylake,intel,hybrid,none 7.3/zen5
/* The catalogue, its names, and its gates on each kind of CPU. */
#include <sys/sysinfo.h>

#include "catalogue/reused.h"

#include "lib/test.h"
#include "lib/msr.h"

#define for_each_row(row) \
	for (unsigned int at = 0; ((row) = pmcx_register_at(at)); at++)

static const struct pmcx_register *row;

static int64_t address_of(const char *text)
{
	uint32_t msr;

	return pmcx_register_parse(text, &msr) ?: (int64_t)msr;
}

/* An older CPU may have other registers at some of a row's addresses. */
static bool is_reused(const struct pmcx_register *reg)
{
	for (uint32_t n = 0; n < reg->count; n++)
		if (pmcx_reuse_find(reg->msr + n) && !pmcx_register_find(reg->msr + n))
			return true;
	return false;
}

TEST(each_address_has_a_name_that_leads_back_to_it)
{
	char name[PMCX_REGISTER_NAME_MAX];

	for_each_row(row) {
		const uint32_t last = row->msr + (row->count - 1) * row->stride;

		if (is_reused(row))
			continue;
		EXPECT_EQ(row->msr, address_of(pmcx_register_name(row->msr, name)))
			TH_LOG("%s", name);
		EXPECT_EQ(last, address_of(pmcx_register_name(last, name)))
			TH_LOG("%s", name);
	}
}

TEST(no_two_rows_share_an_address)
{
	for_each_row(row) {
		if (is_reused(row))
			continue;
		for (uint32_t n = 0; n < row->count; n++)
			ASSERT_EQ(row, pmcx_register_find(row->msr + n * row->stride));
	}
}

TEST(fields_are_in_order_and_do_not_overlap)
{
	for_each_row(row) {
		int next = 0;

		for (const struct pmcx_field *field = row->fields; field->name; field++) {
			EXPECT_TRUE(field->low >= next && field->high >= field->low &&
				    field->high < 64)
				TH_LOG("%s.%s", row->name, field->name);
			next = field->high + 1;
		}
		EXPECT_EQ(row->access == PMCX_ACCESS_FORBIDDEN, next == 0);
	}
}

TEST(the_spellings_of_the_kernel_and_of_perf_work)
{
	static const struct { const char *name; uint32_t msr; } names[] = {
		{ "L3_QOS_ABMC_CFG", 0xc00003fd }, { "IA32_L3_QOS_ABMC_CFG", 0xc00003fd },
		{ "msr_ia32_l3_qos_abmc_cfg", 0xc00003fd }, { "MSR_IA32_EVT_CFG_BASE", 0xc0000400 },
		{ "MSR_AMD64_PERF_CNTR_GLOBAL_CTL", 0xc0000301 }, { "MSR_AMD64_SEV", 0xc0010131 },
		{ "AMD64_SAVIC_CONTROL", 0xc0010138 }, { "MSR_K7_HWCR", 0xc0010015 },
		{ "MSR_F15H_PERF_CTL", 0xc0010200 }, { "F15H_PERF_CTR5", 0xc001020b },
		{ "MSR_K7_EVNTSEL3", 0xc0010003 }, { "MSR_IA32_DEBUGCTLMSR", 0x1d9 },
		{ "MSR_IA32_PERF_CTL", 0x199 }, { "MSR_AMD_PERF_CTL", 0xc0010062 },
		{ "MSR_CORE_PERF_GLOBAL_CTRL", 0x38f }, { "MSR_IA32_PERFCTR1", 0xc2 },
		{ "MSR_IA32_PMC0", 0x4c1 }, { "MSR_LBR_SELECT", 0x1c8 },
		{ "MSR_AMD64_LBR_SELECT", 0xc000010e }, { "SPEC_CTRL", 0x48 },
		{ "MSR_OFFCORE_RSP_1", 0x1a7 }, { "MSR_IA32_MBA_BW_BASE", 0xc0000200 },
		{ "0xC0011020", 0xc0011020 }, { "016", 16 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(names[i].msr, address_of(names[i].name))
			TH_LOG("%s", names[i].name);
	}
}

TEST(junk_is_never_read_as_a_register)
{
	static const char *const junk[] = {
		"", "0x", "0x10z", "16 ", " 16", "-1", "+1", "0x-1", "0x100000000",
		"18446744073709551632", "HWCR0", "PERF_CTR", "PERF_CTL15", "PERF_CTL1x", "MSR_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(junk); i++) {
		EXPECT_GT(0, address_of(junk[i]))
			TH_LOG("'%s'", junk[i]);
	}
	EXPECT_EQ(-ENOENT, address_of("msr_ia32_l3_qos_abcm_cfg"));
	EXPECT_MESSAGE("did you mean L3_QOS_ABMC_CFG?");
}

TEST(bits_are_named_by_field_or_by_number)
{
	struct pmcx_bits bits;

	ASSERT_DONE(pmcx_bits_parse("perf_capabilities.pebs_timing_info", &bits));
	EXPECT_EQ(1ULL << 17, bits.mask);
	ASSERT_DONE(pmcx_bits_parse("0xc0011020.63:54", &bits));
	EXPECT_EQ(0xffc0000000000000, bits.mask);
	EXPECT_EQ(54U, bits.shift);
	EXPECT_EQ(-ENOENT, pmcx_bits_parse("SAVIC_CONTROL.ALOWEDNMI", &bits));
	EXPECT_MESSAGE("did you mean ALLOWEDNMI?");
	EXPECT_GT(0, pmcx_bits_parse("HWCR.64", &bits));
	EXPECT_GT(0, pmcx_bits_parse("HWCR.3:4", &bits));
	EXPECT_GT(0, pmcx_bits_parse("HWCR.", &bits));
}

/* The rig fails a run in which pmcx touches a register whose gate is off. */
TEST(root_reads_each_register_or_is_told_why_not)
{
	/* On a hybrid CPU, that is a small core. */
	const int dev = pmcx_open(O_RDONLY), last = get_nprocs() - 1;
	uint64_t value;

	NEED("root");
	for_each_row(row) {
		if (is_reused(row))
			continue;
		for (uint32_t n = 0; n < row->count && n < 64; n++) {
			const uint32_t msr = row->msr + n * row->stride;
			const int reason = REASON_OF(pmcx_msr_read(dev, last, msr, &value));

			if (row->access == PMCX_ACCESS_FORBIDDEN) {
				EXPECT_EQ(PMCX_REASON_FORBIDDEN, reason);
				EXPECT_DENIED(FORBIDDEN,
					      pmcx_msr_read(dev, 0, msr + row->count - 1, &value));
				break;
			}
			/* Some of Intel's have no CPUID bit. */
			EXPECT_TRUE(!reason || reason == PMCX_REASON_ABSENT ||
				    reason == PMCX_REASON_FEATURE_OFF ||
				    (reason == PMCX_REASON_FAULTED && !strstr(row->gate, "CPUID")))
				TH_LOG("%s", pmcx_error());
		}
	}
}

TEST(a_register_is_present_exactly_where_the_cpu_has_it)
{
	const struct { const char *name; bool expected; } gates[] = {
		{ "TSC", true },
		{ "APERF", has("aperf") },
		{ "HWCR", has("amd") },
		{ "PERF_CTL5", has("amd") && has("pmu") },
		{ "PERF_CTL6", false },
		{ "PERF_CNTR_GLOBAL_CTL", has("perfmonv2") },
		{ "L3_QOS_EXT_CFG", has("abmc") },
		{ "SAVIC_CONTROL", has("savic") },
		{ "AMD_PKG_ENERGY_STATUS", has("amd") && has("energy") },
		{ "PKG_ENERGY_STATUS", has("intel") },
		{ "PERF_CAPABILITIES", has("intel") },
		{ "A_PMC7", has("slots") && !has("hybrid") },
		{ "HWP_REQUEST", has("intel") && !has("slots") },
		{ "HWP_INTERRUPT", false },
		{ "CPPC_REQ", has("abmc") },
		{ "CPPC_REQ2", has("savic") },
		{ "PREFETCH_CONTROL", has("abmc") },
		{ "MISC_FEATURE_CONTROL", has("intel") },
		{ "APERF_READONLY", has("amd") && has("aperf") },
		{ "THERM_STATUS", has("intel") },
		{ "FEAT_CTL", has("intel") },
		{ "UCODE_REV", true },
		{ "SPEC_CTRL", true },
		{ "OFFCORE_RSP_1", has("intel") },
		{ "PERF_METRICS", has("slots") && !has("hybrid") },
		{ "L3_CBM15", has("abmc") },
		{ "MBA_BW15", has("abmc") },
		{ "SMBA_BW0", false },
	};
	const int dev = pmcx_open(O_RDONLY);
	uint64_t value;

	NEED("root model");
	for (size_t i = 0; i < ARRAY_SIZE(gates); i++) {
		EXPECT_EQ(gates[i].expected ? 0 : PMCX_REASON_ABSENT,
			  REASON_OF(pmcx_msr_read(dev, 0, address_of(gates[i].name), &value)))
			TH_LOG("%s", gates[i].name);
	}
}

TEST_HARNESS_MAIN
