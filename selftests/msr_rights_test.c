// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* Who may do what: every kind of descriptor against every entry point for registers. */
#include <sched.h>

#include "lib/test.h"
#include "lib/msr.h"

enum entry { READ, QUERY, BATCH, WRITE, QUERY_WRITE, BATCH_WRITE, KEEP, BATCH_KEEP, NR_ENTRIES };

/* Writes 0 to the bits of @mask, which they hold already. Returns the reason of a refusal. */
static int through(enum entry entry, int dev, uint32_t msr, uint64_t mask)
{
	const unsigned int flags = entry >= KEEP ? PMCX_MSR_KEEP : 0;
	const struct pmcx_msr_op op = { msr, 0, entry >= WRITE ? mask : 0 };
	struct pmcx_batch *batch;
	uint64_t value;
	int reason;

	switch (entry) {
	case READ:
		return REASON_OF(pmcx_msr_read(dev, 0, msr, &value));
	case QUERY:
	case QUERY_WRITE:
		return REASON_OF(pmcx_msr_query(dev, 0, msr, op.mask, 0, NULL));
	case WRITE:
	case KEEP:
		return REASON_OF(pmcx_msr_write(dev, 0, msr, 0, mask, flags));
	default:
		batch = pmcx_batch_open(dev, &op, 1, flags);
		reason = REASON_OF(batch ? pmcx_batch_run(batch) : -1);
		pmcx_batch_close(batch);
		return reason;
	}
}

/* A letter for each reason, so that a descriptor's answers fit on a line. */
static char letter(int reason)
{
	switch (reason) {
	case 0:				return '.';
	case PMCX_REASON_NO_PRIVILEGE:	return 'P';
	case PMCX_REASON_READ_ONLY:	return 'R';
	case PMCX_REASON_NARROWED:	return 'N';
	case PMCX_REASON_NOT_IN_POLICY:	return 'S';
	case PMCX_REASON_FORBIDDEN:	return 'F';
	default:			return '?';
	}
}

static int plain(void)		{ return become_user(0) ?: pmcx_open(O_RDWR); }
static int perfmon(void)	{ return become_user(CAP(PERFMON)) ?: pmcx_open(O_RDWR); }
static int rawio(void)		{ return become_user(CAP(SYS_RAWIO)) ?: pmcx_open(O_RDWR); }
static int read_only(void)	{ return pmcx_open(O_RDONLY); }
static int in_namespace(void)	{ return unshare(CLONE_NEWUSER) ?: pmcx_open(O_RDWR); }

static int passed_on(void)
{
	const int dev = pmcx_open(O_RDWR);

	return become_user(0) ?: dev;
}

static int narrowed(void)
{
	const int dev = pmcx_open(O_RDWR);

	return pmcx_narrow(dev, RULES({ HWCR, PMCX_EVERYONE, ALL }), NULL, 7) ?: dev;
}

static int member(void)
{
	const int root = pmcx_open(O_RDWR);

	return load_rules(root, RULES({ HWCR, TEST_GID, ALL }, { LS_CFG, TEST_GID })) ?: plain();
}

SCENE(rights, "amd model");

/*
 * The answers, for each register in turn, through all entries in their order; and
 * then to listing holds, reading the policy, revoking and loading a policy.
 */
FIXTURE_VARIANT(rights) {
	int (*open)(void);
	const char *answers;
};

#define WHO(name, expected)	FIXTURE_VARIANT_ADD(rights, name) { name, expected }

/*		   constant activity other    unknown  forbidden */
WHO(plain,	  "...RRRRR PPPPPPPP PPPPPPPP SSSSSSSS FFFFFFFF ..PP");
WHO(in_namespace, "...RRRRR PPPPPPPP PPPPPPPP SSSSSSSS FFFFFFFF ..PP");
WHO(member,	  "...RRRRR PPPPPPPP ......PP ...SSSSS FFFFFFFF ..PP");
WHO(perfmon,	  "...RRRRR ...RRRRR PPPPPPPP SSSSSSSS FFFFFFFF ..PP");
WHO(rawio,	  "...RRRRR ...RRRRR ........ SSSSSSSS FFFFFFFF ....");
WHO(passed_on,	  "...RRRRR ...RRRRR ........ SSSSSSSS FFFFFFFF ....");
WHO(read_only,	  "...RRRRR ...RRRRR ...RRRRR SSSSSSSS FFFFFFFF ..RR");
WHO(narrowed,	  "NNNNNNNN NNNNNNNN ......NN NNNNNNNN FFFFFFFF ..NN");

TEST_F(rights, each_entry_point_answers_as_the_table_says)
{
	static const uint32_t msrs[] = { CPUID_EXT_FEAT, APERF, HWCR, LS_CFG, LSTAR };
	const int dev = variant->open();
	char answers[64] = {}, *next = answers;
	struct pmcx_policy policy;

	ASSERT_DONE(dev);
	for (size_t i = 0; i < ARRAY_SIZE(msrs); i++) {
		for (enum entry entry = READ; entry < NR_ENTRIES; entry++)
			*next++ = letter(through(entry, dev, msrs[i], HWCR_CPB_DIS));
		*next++ = ' ';
	}
	*next++ = letter(REASON_OF(count_holds(dev)));
	*next++ = letter(REASON_OF(pmcx_policy_get(dev, &policy)));
	*next++ = letter(REASON_OF(pmcx_hold_revoke(dev, 0)));
	*next++ = letter(REASON_OF(load_rules(dev, NULL, 0)));
	EXPECT_STREQ(variant->answers, answers);
}

TEST_HARNESS_MAIN
