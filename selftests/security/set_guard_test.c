// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 7.3/zen5
/* What a site grants for counting, and what becomes of a set when that changes. */
#include <poll.h>

#include "lib/test.h"
#include "lib/msr.h"
#include "lib/sets.h"
#include "lib/streams.h"

#define SPIN	10000U
#define BOTH	(PMCX_RIGHT_KERNEL | PMCX_RIGHT_SYSTEM)

SCENE(guard, "pmu cgroup2");

/* The letters: own thread, kernel mode, the pool, CPUs, cgroups, another's process. */
#define KINDS	"okpCGa"

struct kinds {
	struct pmcx_set *sets[sizeof(KINDS) - 1];
};

static struct kinds open_kinds(int dev)
{
	const int top = open("/sys/fs/cgroup", O_RDONLY | O_CLOEXEC);

	return (struct kinds){ {
		SET(dev, "instructions:u", .flags = PMCX_SET_NO_POOL),
		SET(dev, "instructions:k", .flags = PMCX_SET_NO_POOL),
		SET(dev, "instructions:u", .flags = PMCX_SET_POOL_ONLY),
		SET(dev, "instructions:u", .scope = PMCX_SCOPE_CPUS),
		SET(dev, "instructions:u", .scope = PMCX_SCOPE_CGROUP, .target = top),
		SET(dev, "instructions:u", .scope = PMCX_SCOPE_PROCESS, .target = 1),
	} };
}

/* The letter of each set that works; '-' if it was refused, and 'R' if it has been revoked. */
static const char *working(struct kinds kinds)
{
	static char letters[sizeof(KINDS)];
	struct pmcx_count count;

	for (size_t i = 0; i < ARRAY_SIZE(kinds.sets); i++) {
		struct pmcx_set *set = kinds.sets[i];

		if (!set)
			letters[i] = '-';
		else if (!pmcx_set_read(set, &count))
			letters[i] = KINDS[i];
		else if (last_reason() == PMCX_REASON_REVOKED && !pmcx_set_table(set) &&
			 pmcx_set_start(set) == -EPERM)
			letters[i] = 'R';
		else
			letters[i] = '?';
	}
	return letters;
}

TEST_F(guard, each_grant_gives_its_own_kinds_until_it_is_withdrawn)
{
	struct kinds all;
	int dev;

	ASSERT_EQ(0, become_user(0));
	dev = pmcx_open(O_RDWR);
	ASSERT_DONE(grant(self->dev, PMCX_RIGHT_KERNEL));
	EXPECT_STREQ("ok----", working(open_kinds(dev)));
	ASSERT_DONE(grant(self->dev, BOTH));
	all = open_kinds(dev);
	EXPECT_STREQ(KINDS, working(all));

	ASSERT_DONE(grant(self->dev, PMCX_RIGHT_SYSTEM));
	EXPECT_STREQ("oRpCGa", working(all));
	EXPECT_STREQ("o-pCGa", working(open_kinds(dev)));
	close(dev);
	ASSERT_DONE(grant(self->dev, 0));
	EXPECT_STREQ("oRRRRR", working(all));
	EXPECT_EQ(0U, device_info().pool_used);

	ASSERT_DONE(grant(self->dev, BOTH));
	EXPECT_STREQ("oRRRRR", working(all));
}

TEST_F(guard, a_groups_grant_is_not_for_others)
{
	struct pmcx_grant grants[] = {
		{ TEST_GID, PMCX_RIGHT_KERNEL }, { TEST_GID - 1, PMCX_RIGHT_SYSTEM },
	};
	const struct pmcx_policy policy = {
		.grants = grants, .nr_grants = ARRAY_SIZE(grants), .budget = PMCX_DEFAULT_BUDGET,
	};

	ASSERT_DONE(pmcx_policy_load(self->dev, &policy));
	ASSERT_EQ(0, become_user(0));
	EXPECT_STREQ("ok----", working(open_kinds(pmcx_open(O_RDWR))));
}

TEST_F(guard, energy_needs_its_entry_as_well_as_the_grant)
{
	struct pmcx_grant all = { PMCX_EVERYONE, BOTH };
	struct pmcx_rule entry = { PKG_ENERGY, PMCX_EVERYONE };
	struct pmcx_event energy = { .config = 0x02 };
	const struct pmcx_set_options options = {
		.events = &energy, .nr_events = 1, .scope = PMCX_SCOPE_CPUS,
	};
	struct pmcx_count count;
	struct pmcx_set *set;
	int dev;

	NEED("amd energy");
	/* NOLINTNEXTLINE(cert-env33-c) */
	ASSERT_EQ(0, system("modprobe rapl"));
	energy.type = strtoul(pmu_attribute("power/type"), NULL, 10);
	ASSERT_MADE(set_on(self->dev, NULL, options));
	ASSERT_DONE(grant(self->dev, BOTH));
	ASSERT_EQ(0, become_user(0));
	dev = pmcx_open(O_RDONLY);
	EXPECT_NOT_MADE(NO_PRIVILEGE, set_on(dev, NULL, options));

	ASSERT_DONE(pmcx_policy_load(self->dev, &(struct pmcx_policy){
		.grants = &all, .nr_grants = 1, .rules = &entry, .nr_rules = 1,
	}));
	set = set_on(dev, NULL, options);
	ASSERT_MADE(set);
	ASSERT_DONE(grant(self->dev, BOTH));
	EXPECT_DENIED(REVOKED, pmcx_set_read(set, &count));
}

TEST_F(guard, a_page_stops_with_its_grant)
{
	struct pmcx_set *set;
	uint64_t value;

	ASSERT_DONE(grant(self->dev, BOTH));
	ASSERT_EQ(0, become_user(0));
	set = pmcx_count("instructions:u");
	ASSERT_MADE(set);
	ASSERT_TRUE(pmcx_set_is_mapped(set));
	ASSERT_DONE(grant(self->dev, 0));
	EXPECT_DENIED(REVOKED, pmcx_set_values(set, &value));
}

TEST_F(guard, narrowing_ends_the_sets_that_need_what_it_gives_up)
{
	const struct pmcx_cpus first = only_cpu(0), second = only_cpu(1);
	const struct kinds all = open_kinds(self->dev);
	struct pmcx_count count;
	struct pmcx_set *kept;

	kept = SET(self->dev, "cycles:u", .scope = PMCX_SCOPE_CPUS, .cpus = &first);
	ASSERT_MADE(kept);
	ASSERT_DONE(pmcx_narrow(self->dev, NULL, 0, &first, BOTH));
	EXPECT_STREQ("okpRRR", working(all));
	EXPECT_EQ(0, pmcx_set_read(kept, &count));
	EXPECT_STREQ("okpCG-", working(open_kinds(self->dev)));
	EXPECT_NOT_MADE(NARROWED,
			SET(self->dev, "cycles:u", .scope = PMCX_SCOPE_CPUS, .cpus = &second));

	ASSERT_DONE(pmcx_narrow(self->dev, NULL, 0, NULL, 0));
	EXPECT_STREQ("oRRRRR", working(all));
	EXPECT_STREQ("o-----", working(open_kinds(self->dev)));
}

TEST_F(guard, revocation_wakes_whoever_waits_for_the_last_task)
{
	struct pmcx_set *set = SET(self->dev, "task-clock", .scope = PMCX_SCOPE_PROCESS,
				   .target = 1);
	struct pollfd ended;

	ASSERT_MADE(set);
	if (!fork())
		_exit(sleep(1) || pmcx_narrow(self->dev, NULL, 0, NULL, 0));
	ended = (struct pollfd){ pmcx_set_fd(set) };
	EXPECT_EQ(1, poll(&ended, 1, -1));
	EXPECT_EQ(POLLHUP, ended.revents);
	wait(NULL);
}

TEST_F(guard, a_lowered_budget_takes_counters_back_and_marks_their_counts)
{
	static const char events[] = "instructions:u,branches:u,cycles:u";
	struct pmcx_set *set = SET(self->dev, events, .flags = PMCX_SET_POOL_ONLY);
	struct pmcx_count counts[3];
	int whole = 0;

	NEED("amd");
	ASSERT_MADE(set);
	ASSERT_DONE(pmcx_policy_load(self->dev, &(struct pmcx_policy){ .budget = 1 }));
	EXPECT_EQ(1U, device_info().pool_used);
	spin(SPIN);
	ASSERT_DONE(pmcx_set_read(set, counts));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		whole += !counts[i].status;
		EXPECT_TRUE(counts[i].status == PMCX_COUNT_PARTIAL || counts[i].value >= SPIN);
	}
	EXPECT_EQ(1, whole);
	EXPECT_NOT_MADE(NO_COUNTER, SET(self->dev, "cache-misses:u", .flags = PMCX_SET_POOL_ONLY));

	ASSERT_DONE(grant(self->dev, 0));
	EXPECT_EQ(3U, device_info().pool_used);
}

TEST_HARNESS_MAIN
