// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* The site policy, and narrowed descriptors. */
#include <grp.h>
#include <sys/stat.h>

#include "lib/test.h"
#include "lib/msr.h"
#include "lib/streams.h"

#define GROUP	4242

SCENE(policy, "amd model");

/* A descriptor that a plain user, who is in @group too, has opened. The test stays root. */
static int open_as_user(gid_t group)
{
	gid_t groups[] = { group, 0 };
	struct stat device;
	int dev;

	if (stat(PMCX_DEVICE, &device))
		return -1;
	groups[1] = device.st_gid;
	if (setgroups(2, groups) || setegid(TEST_GID) || seteuid(TEST_UID))
		return -1;
	dev = pmcx_open(O_RDWR);
	return seteuid(0) || setegid(0) ? -1 : dev;
}

static uint32_t rights_of(int dev)
{
	struct pmcx_info info;

	return pmcx_info(dev, &info) ? UINT32_MAX : info.rights;
}

TEST_F(policy, a_rule_needs_no_capability_and_stops_at_the_ceiling)
{
	const int user = open_as_user(0);
	uint64_t value;

	EXPECT_DENIED(NO_PRIVILEGE, pmcx_msr_read(user, 0, PKG_ENERGY, &value));
	EXPECT_MESSAGE("read AMD_PKG_ENERGY_STATUS");
	ASSERT_DONE(load_rules(self->dev, RULES({ PKG_ENERGY, PMCX_EVERYONE, ALL },
						{ HWCR, PMCX_EVERYONE, ALL })));
	ASSERT_DONE(pmcx_msr_read(user, 0, PKG_ENERGY, &value));
	EXPECT_DENIED(READ_ONLY, pmcx_msr_write(user, 0, PKG_ENERGY, 0, 1, 0));
	ASSERT_DONE(pmcx_msr_write(user, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_write(user, 1, HWCR, HWCR_SMM_LOCK, HWCR_SMM_LOCK, 0));
	EXPECT_DENIED(NO_PRIVILEGE, pmcx_msr_write(user, 1, HWCR, 0, HWCR_CPB_DIS, PMCX_MSR_KEEP));
}

TEST_F(policy, all_may_read_and_a_group_may_write)
{
	const int member = open_as_user(GROUP), other = open_as_user(GROUP + 1);
	struct pmcx_rule rules[] = {
		{ PSTATE_CTL, GROUP, 1 }, { PSTATE_CTL, PMCX_EVERYONE }, { PSTATE_CTL, GROUP, 2 },
		{ LS_CFG, TEST_GID },
	};
	struct pmcx_grant grants[] = {
		{ GROUP, PMCX_RIGHT_SYSTEM }, { PMCX_EVERYONE, PMCX_RIGHT_KERNEL },
	};
	uint64_t value;

	ASSERT_DONE(pmcx_policy_load(self->dev, &(struct pmcx_policy){ rules, grants, 4, 2, 3 }));
	ASSERT_DONE(pmcx_msr_query(member, 0, PSTATE_CTL, 3, 0, &value));
	EXPECT_EQ(3U, value);
	ASSERT_DONE(pmcx_msr_read(other, 0, PSTATE_CTL, &value));
	EXPECT_DENIED(NO_PRIVILEGE, pmcx_msr_write(other, 0, PSTATE_CTL, 1, 1, 0));
	ASSERT_DONE(pmcx_msr_read(other, 0, LS_CFG, &value));
	EXPECT_DENIED(NOT_IN_POLICY, pmcx_msr_read(self->dev, 0, LS_CFG, &value));

	EXPECT_EQ(PMCX_RIGHT_SYSTEM | PMCX_RIGHT_KERNEL, rights_of(member));
	EXPECT_EQ(PMCX_RIGHT_KERNEL, rights_of(other));
	ASSERT_DONE(pmcx_msr_read(member, 0, APERF, &value));
	EXPECT_DENIED(NO_PRIVILEGE, pmcx_msr_read(other, 0, APERF, &value));
}

TEST_F(policy, it_reads_back_sorted_and_merged_and_sets_the_budget)
{
	struct pmcx_rule rules[] = { { LS_CFG, 7, 1 }, { TSC, PMCX_EVERYONE }, { LS_CFG, 7, 4 } };
	const struct pmcx_rule merged[] = { { TSC, PMCX_EVERYONE }, { LS_CFG, 7, 5 } };
	struct pmcx_grant grant = { 7, PMCX_RIGHT_KERNEL };
	struct pmcx_policy got;
	struct pmcx_info info;

	ASSERT_DONE(pmcx_policy_load(self->dev, &(struct pmcx_policy){ rules, &grant, 3, 1, 1 }));
	ASSERT_DONE(pmcx_policy_get(open_as_user(0), &got));
	ASSERT_EQ(2U, got.nr_rules);
	EXPECT_EQ(0, memcmp(merged, got.rules, sizeof(merged)));
	ASSERT_EQ(1U, got.nr_grants);
	EXPECT_EQ(0, memcmp(&grant, got.grants, sizeof(grant)));
	EXPECT_EQ(1U, got.budget);
	ASSERT_DONE(pmcx_info(self->dev, &info));
	EXPECT_EQ(1U, info.pool_budget);
	pmcx_policy_free(&got);
}

TEST_F(policy, a_bad_one_leaves_the_old_one)
{
	struct pmcx_grant rawio = { PMCX_EVERYONE, PMCX_RIGHT_RAWIO };
	uint64_t value;

	ASSERT_DONE(load_rules(self->dev, RULES({ LS_CFG, PMCX_EVERYONE })));
	EXPECT_DENIED(FORBIDDEN,
		      load_rules(self->dev, RULES({ TSC, PMCX_EVERYONE }, { LSTAR, 0 })));
	EXPECT_EQ(1U, pmcx_last_refusal()->index);
	EXPECT_EQ(-EINVAL,
		  pmcx_policy_load(self->dev, &(struct pmcx_policy){ NULL, &rawio, 0, 1 }));
	EXPECT_EQ(-EFAULT, load_rules(self->dev, NULL, 1));
	ASSERT_DONE(pmcx_msr_read(self->dev, 0, LS_CFG, &value));
}

TEST_F(policy, it_works_at_its_limit_and_is_refused_past_it)
{
	static struct pmcx_rule rules[PMCX_MAX_RULES + 1];
	const uint32_t base = 0x20000000;

	for (uint32_t i = 0; i <= PMCX_MAX_RULES; i++)
		rules[i] = (struct pmcx_rule){ base + 2 * (i * 5 % PMCX_MAX_RULES), PMCX_EVERYONE };
	EXPECT_DENIED(LIMIT, load_rules(self->dev, rules, PMCX_MAX_RULES + 1));
	EXPECT_DENIED(LIMIT, pmcx_narrow(self->dev, rules, PMCX_MAX_RULES + 1, NULL, 0));
	ASSERT_DONE(load_rules(self->dev, rules, PMCX_MAX_RULES));

	for (uint32_t i = 0; i < PMCX_MAX_RULES; i += i < 9 || i > PMCX_MAX_RULES - 40 ? 1 : 31) {
		ASSERT_DONE(pmcx_msr_query(self->dev, 0, base + 2 * i, 0, 0, NULL));
		EXPECT_DENIED(NOT_IN_POLICY,
			      pmcx_msr_query(self->dev, 0, base + 2 * i + 1, 0, 0, NULL));
	}
}

TEST_F(policy, a_load_stops_what_it_withdraws_and_nothing_else)
{
	const int user = open_as_user(0);
	const uint64_t hwcr = peek(1, HWCR), select = peek(1, PERF_CTL(0));
	struct pmcx_batch *gone, *writes, *stays;
	uint64_t value;

	ASSERT_DONE(load_rules(self->dev, RULES({ PKG_ENERGY, PMCX_EVERYONE },
						{ PSTATE_CTL, PMCX_EVERYONE, 7 },
						{ PERF_CTL(0), PMCX_EVERYONE, ALL },
						{ HWCR, PMCX_EVERYONE, HWCR_CPB_DIS })));
	gone = pmcx_batch_open(user, OPS({ HWCR, 0 }, { PKG_ENERGY, 0 }), 0);
	writes = pmcx_batch_open(user, OPS({ PSTATE_CTL, 1, 7, 2 },
					   { PERF_CTL(0), 1, ALL, 0xc2 }), 0);
	stays = pmcx_batch_open(user, OPS({ HWCR, 1, HWCR_CPB_DIS, HWCR_CPB_DIS }), 0);
	ASSERT_MADE(gone && writes && stays);
	ASSERT_DONE(pmcx_batch_run(gone) ?: pmcx_batch_run(writes) ?: pmcx_batch_run(stays));

	ASSERT_DONE(load_rules(self->dev, RULES({ PSTATE_CTL, PMCX_EVERYONE, 3 },
						{ PERF_CTL(0), PMCX_EVERYONE },
						{ HWCR, PMCX_EVERYONE, HWCR_CPB_DIS })));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_EQ(select, peek(1, PERF_CTL(0)));
	EXPECT_EQ(hwcr | HWCR_CPB_DIS, peek(1, HWCR));
	EXPECT_EQ(1, count_holds(self->dev));
	EXPECT_DENIED(REVOKED, pmcx_batch_run(gone));
	EXPECT_DENIED(REVOKED, pmcx_batch_status(gone, 1));
	EXPECT_DENIED(REVOKED, pmcx_batch_run(writes));
	EXPECT_DENIED(REVOKED, pmcx_msr_read(user, 1, PERF_CTL(0), &value));
	EXPECT_DENIED(NO_PRIVILEGE, pmcx_msr_read(user, 0, PKG_ENERGY, &value));
	EXPECT_EQ(0, pmcx_batch_run(stays));

	EXPECT_DENIED(REVOKED, pmcx_msr_release(user, PMCX_RELEASE(PMCX_LEASE_NONE)));
	EXPECT_EQ(PSTATE_CTL, pmcx_last_refusal()->detail);
	EXPECT_DENIED(REVOKED, pmcx_msr_release(user, PMCX_RELEASE_ALL));
	EXPECT_EQ(0, pmcx_msr_release(user, PMCX_RELEASE_ALL));
}

TEST_F(policy, a_withdrawn_grant_reaches_a_batch_whose_device_is_closed)
{
	const int user = open_as_user(0);
	struct pmcx_batch *batch;

	ASSERT_DONE(grant(self->dev, PMCX_RIGHT_SYSTEM));
	batch = pmcx_batch_open(user, OPS({ APERF, 0 }), 0);
	ASSERT_MADE(batch);
	close(user);
	ASSERT_DONE(grant(self->dev, 0));
	EXPECT_DENIED(REVOKED, pmcx_batch_run(batch));
}

TEST_F(policy, narrowing_keeps_some_registers_bits_and_cpus)
{
	const struct pmcx_cpus cpus = { { 1 << 1 } };
	uint64_t value;

	ASSERT_DONE(pmcx_narrow(self->dev, RULES({ PSTATE_CTL, PMCX_EVERYONE, 3 },
						 { HWCR, PMCX_EVERYONE }, { LS_CFG, PMCX_EVERYONE },
						 { LSTAR, PMCX_EVERYONE }), &cpus, 0));
	EXPECT_EQ(0U, rights_of(self->dev));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_DONE(pmcx_msr_read(self->dev, 1, HWCR, &value));
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 4, 7, 0));
	EXPECT_DENIED(NARROWED, pmcx_msr_write(self->dev, 1, HWCR, 0, HWCR_CPB_DIS, 0));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 0, HWCR, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 1, TSC, &value));
	ASSERT_EQ(0, pin_to_cpu(0));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, PMCX_THIS_CPU, HWCR, &value));

	/* A list gives nothing that the opener did not have. */
	EXPECT_DENIED(NOT_IN_POLICY, pmcx_msr_read(self->dev, 1, LS_CFG, &value));
	EXPECT_DENIED(FORBIDDEN, pmcx_msr_read(self->dev, 1, LSTAR, &value));
}

TEST_F(policy, narrowing_is_for_good)
{
	const struct pmcx_cpus one = { { 1 } }, two = { { 3 } };
	const int rights_first = pmcx_open(O_RDWR);
	uint64_t value;

	ASSERT_DONE(pmcx_narrow(self->dev, RULES({ PSTATE_CTL, PMCX_EVERYONE, 3 }), &one, 0));
	EXPECT_DENIED(NARROWED, pmcx_narrow(self->dev, NULL, PMCX_ALL_REGISTERS, &two, 0));
	ASSERT_DONE(pmcx_narrow(self->dev, RULES({ PSTATE_CTL, PMCX_EVERYONE, 6 },
						 { HWCR, PMCX_EVERYONE }), NULL, 7));
	ASSERT_DONE(pmcx_msr_query(self->dev, 0, PSTATE_CTL, 0, 0, &value));
	EXPECT_EQ(2U, value);
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 0, HWCR, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 1, PSTATE_CTL, &value));
	EXPECT_EQ(0U, rights_of(self->dev));

	ASSERT_DONE(pmcx_narrow(rights_first, NULL, PMCX_ALL_REGISTERS, NULL, 0));
	ASSERT_DONE(pmcx_narrow(rights_first, RULES({ HWCR, PMCX_EVERYONE }), NULL, 7));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(rights_first, 0, HWCR, &value));
}

TEST_F(policy, narrowing_undoes_and_stops_what_it_gives_up)
{
	const struct pmcx_cpus cpus = { { 1 } };
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 0, 7, 1 },
								  { PSTATE_CTL, 1, 7, 1 }), 0);

	ASSERT_MADE(batch);
	ASSERT_DONE(pmcx_batch_run(batch));
	ASSERT_DONE(pmcx_narrow(self->dev, NULL, PMCX_ALL_REGISTERS, &cpus, PMCX_RIGHT_RAWIO));
	EXPECT_EQ(1U, peek(0, PSTATE_CTL));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_DENIED(REVOKED, pmcx_batch_run(batch));
	ASSERT_DONE(pmcx_narrow(self->dev, &(struct pmcx_rule){}, 0, NULL, 0));
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
}

TEST_F(policy, an_empty_list_leaves_no_register)
{
	uint64_t value;

	ASSERT_DONE(pmcx_narrow(self->dev, NULL, 0, NULL, PMCX_RIGHT_RAWIO));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 0, CPUID_EXT_FEAT, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));
}

TEST_HARNESS_MAIN
