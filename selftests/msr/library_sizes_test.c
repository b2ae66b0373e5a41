// SPDX-License-Identifier: GPL-2.0
// rig: 6.12/zen5
/* The library, between a program whose structures have other sizes and an older module. */
#include <pmcx/events.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/test.h"
#include "lib/msr.h"

#define GUARD	0xa5a5a5a5a5a5a5a5ULL

/* A structure as a later header might have it. */
#define NEWER(name)	struct { struct pmcx_##name old; uint64_t added; }

static bool module_is_old;

/* The library's calls come here. The first module has no ABI number, and knows no sizes. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int ioctl(int fd, unsigned long cmd, ...)
{
	va_list args;
	void *request;
	int ret;

	va_start(args, cmd);
	request = va_arg(args, void *);
	va_end(args);

	if (module_is_old && (cmd == PMCX_BATCH_OPEN || cmd == PMCX_BATCH_RUN)) {
		errno = E2BIG;
		return -1;
	}
	ret = (int)syscall(SYS_ioctl, fd, cmd, request);
	if (module_is_old && cmd == PMCX_INFO && !ret)
		((struct pmcx_info *)request)->abi = 0;
	return ret;
}

SCENE(sizes, "amd pmu");

TEST_F(sizes, a_smaller_structure_is_not_overrun)
{
	struct pmcx_info info = { .id = GUARD };
	struct pmcx_count count = { .time_enabled = GUARD };
	struct pmcx_bits bits = { .mask = GUARD };
	struct pmcx_pmc *pmc = pmcx_pmc_open(self->dev, NULL);

	ASSERT_DONE(pmcx_info_sized(self->dev, &info, offsetof(struct pmcx_info, id)));
	EXPECT_EQ(PMCX_ABI, info.abi);
	EXPECT_EQ(GUARD, info.id);

	ASSERT_DONE(pmcx_bits_parse_sized("HWCR.25", &bits, offsetof(struct pmcx_bits, mask)));
	EXPECT_EQ(25U, bits.shift);
	EXPECT_EQ(GUARD, bits.mask);

	ASSERT_MADE(pmc);
	ASSERT_DONE(pmcx_pmc_program(pmc, 0, 0xc0) ?: pmcx_pmc_read(pmc));
	ASSERT_DONE(pmcx_pmc_total_sized(pmc, 0, 0, &count, sizeof(count.value)));
	EXPECT_EQ(GUARD, count.time_enabled);
}

TEST_F(sizes, holds_come_at_the_caller_s_size)
{
	const size_t sizes[] = { offsetof(struct pmcx_hold, id), sizeof(NEWER(hold)) };
	struct pmcx_hold *holds;

	for (int cpu = 0; cpu < 2; cpu++)
		ASSERT_DONE(pmcx_msr_write(self->dev, cpu, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct pmcx_hold *second;

		ASSERT_EQ(2, pmcx_hold_list_sized(self->dev, &holds, sizes[i]));
		second = (void *)holds + sizes[i];
		EXPECT_EQ(getpid(), (pid_t)second->pid);
		EXPECT_EQ(HWCR_CPB_DIS, second->mask);
		EXPECT_EQ(1U, holds->cpu + second->cpu);
		free(holds);
	}
	EXPECT_EQ(-EINVAL, pmcx_hold_list_sized(self->dev, &holds, 0));
}

TEST_F(sizes, a_batch_has_larger_operations_and_results)
{
	NEWER(msr_op) ops[] = { { { TSC } }, { { HWCR } } };
	const struct newer_result {
		struct pmcx_msr_result old;
		uint64_t added;
	} *results;
	const struct pmcx_cpus cpus = { { 3 } };
	struct pmcx_batch *batch;

#define OPEN()	pmcx_batch_open_cpus_sized(self->dev, &cpus, &ops->old, 2, 0, sizeof(*ops), \
					   sizeof(*results))
	batch = OPEN();
	ASSERT_MADE(batch);
	results = (const void *)pmcx_batch_results(batch);
	EXPECT_EQ(-ENODATA, pmcx_batch_status(batch, 3));
	ASSERT_DONE(pmcx_batch_run(batch));
	EXPECT_EQ(peek(1, HWCR), results[3].old.value);
	EXPECT_EQ(0U, results[3].added);
	for (size_t i = 0; i < 4; i++)
		EXPECT_EQ(0, pmcx_batch_status(batch, i));

	ops[1].old.msr = LSTAR;
	EXPECT_NOT_MADE(FORBIDDEN, OPEN());
	EXPECT_MESSAGE("LSTAR");
	ops[1] = (typeof(*ops)){ { HWCR }, 1 };
	EXPECT_EQ(NULL, OPEN());
	EXPECT_EQ(E2BIG, errno);
}

TEST_F(sizes, a_policy_has_larger_rules_and_grants)
{
	NEWER(rule) rules[] = { { { APERF, PMCX_EVERYONE } }, { { HWCR, PMCX_EVERYONE } } };
	NEWER(grant) grants[] = { { { 7, PMCX_RIGHT_KERNEL } }, { { 8, PMCX_RIGHT_SYSTEM } } };
	NEWER(policy) got = { .added = GUARD }, policy = {
		{ &rules->old, &grants->old, 2, 2, PMCX_DEFAULT_BUDGET },
	};
	uint64_t value;

#define SIZES	sizeof(policy), sizeof(*rules), sizeof(*grants)
	ASSERT_DONE(pmcx_policy_load_sized(self->dev, &policy.old, SIZES));
	ASSERT_DONE(pmcx_policy_get_sized(self->dev, &got.old, SIZES));
	EXPECT_EQ(0, memcmp(rules, got.old.rules, sizeof(rules)));
	EXPECT_EQ(0, memcmp(grants, got.old.grants, sizeof(grants)));
	EXPECT_EQ(0U, got.added);
	pmcx_policy_free(&got.old);

	policy.added = 1;
	EXPECT_EQ(-E2BIG, pmcx_policy_load_sized(self->dev, &policy.old, SIZES));
	EXPECT_MESSAGE("newer libpmcx");
	policy.added = 0;
	rules[1].old.msr = LSTAR;
	EXPECT_DENIED(FORBIDDEN, pmcx_policy_load_sized(self->dev, &policy.old, SIZES));
	EXPECT_MESSAGE("LSTAR");

	rules[1].old.msr = HWCR;
	ASSERT_DONE(pmcx_narrow_sized(self->dev, &rules->old, 2, NULL, 0, sizeof(*rules)));
	EXPECT_EQ(0, pmcx_msr_read(self->dev, 0, HWCR, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 0, TSC, &value));
}

TEST(events_come_at_the_caller_s_size)
{
	NEWER(event) array[] = { { .added = GUARD }, { .added = GUARD } };
	struct pmcx_events *events;

	ASSERT_EQ(2, pmcx_event_parse_sized("r1,r2", 0, &array->old, 2, sizeof(*array)));
	EXPECT_EQ(2U, array[1].old.config);
	EXPECT_EQ(0U, array[0].added | array[1].added);

	events = pmcx_events_new_sized("AuthenticAMD-23-31", 0, 2, sizeof(*array));
	ASSERT_MADE(events);
	ASSERT_EQ(2, pmcx_events_add(events, "r1,r2"));
	EXPECT_EQ(0, memcmp(array, pmcx_events_array(events), sizeof(array)));
}

TEST(options_may_be_smaller_or_larger)
{
	struct pmcx_event event;
	const int dev = pmcx_open(O_RDONLY);
	struct {
		struct pmcx_set_options old;
		uint64_t added;
	} options = { { .events = &event, .nr_events = 1, .cpus = (void *)GUARD } };

	ASSERT_EQ(1, pmcx_event_parse("page-faults", 0, &event, 1));
	EXPECT_EQ(NULL, pmcx_set_open(dev, &options.old));
	EXPECT_MESSAGE("size is not set");
	options.old.size = offsetof(struct pmcx_set_options, cpus);
	ASSERT_MADE(pmcx_set_open(dev, &options.old));

	options.old.cpus = NULL;
	options.old.size = sizeof(options);
	ASSERT_MADE(pmcx_set_open(dev, &options.old));
	options.added = 1;
	EXPECT_EQ(NULL, pmcx_set_open(dev, &options.old));
	EXPECT_MESSAGE("newer libpmcx");
}

TEST_F(sizes, only_an_older_module_is_to_be_reloaded)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ TSC }), 0);

	ASSERT_MADE(batch);
	EXPECT_EQ(NULL, pmcx_batch_open(self->dev, OPS({ TSC }), 1U << 31));
	EXPECT_EQ(NULL, strstr(pmcx_error(), "reload"));

	module_is_old = true;
	EXPECT_EQ(NULL, pmcx_batch_open(self->dev, OPS({ TSC }), 0));
	EXPECT_MESSAGE("reload it");
	EXPECT_EQ(-E2BIG, pmcx_batch_run(batch));
	EXPECT_MESSAGE("reload it");
	EXPECT_EQ(-EACCES, pmcx_msr_query(self->dev, 0, LSTAR, 0, 0, NULL));
	EXPECT_EQ(NULL, strstr(pmcx_error(), "reload"));
	module_is_old = false;
}

TEST_HARNESS_MAIN
