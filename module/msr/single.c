// SPDX-License-Identifier: GPL-2.0
/* The requests for one write, and for asking about an access without making it. */
#include "check.h"
#include "lease.h"
#include "lock.h"
#include "msr.h"
#include "write.h"

static int check_request(const struct pmcx_client *client, struct pmcx_msr *msr,
			 struct pmcx_step *step)
{
	struct pmcx_refusal *why = &msr->header.refusal;
	int err;

	if (msr->op.cpu == PMCX_THIS_CPU)
		msr->op.cpu = raw_smp_processor_id();
	*step = (struct pmcx_step){ .op = msr->op, .index = PMCX_NO_INDEX };
	err = pmcx_step_check(client, step, why);
	if (err || !step->op.mask)
		return err;
	return pmcx_step_check_keep(client, step, msr->header.flags & PMCX_MSR_KEEP, why);
}

long pmcx_msr_write_ioctl(void *object, void *request)
{
	struct pmcx_msr *msr = request;
	struct pmcx_step step;
	int err;

	if (!msr->op.mask)
		return -EINVAL;
	err = pmcx_write_begin();
	if (err)
		return err;
	err = check_request(object, msr, &step) ?:
	      pmcx_step_write(object, &step, msr->header.flags & PMCX_MSR_KEEP,
			      &msr->header.refusal);
	pmcx_write_unlock();
	return err;
}

static int query_write(const struct pmcx_client *client, const struct pmcx_step *step,
		       struct pmcx_refusal *why)
{
	const u64 outside = step->op.mask & ~step->allowed;
	int err;

	if (outside)
		return pmcx_deny(step, PMCX_REASON_OUTSIDE_MASK, outside, why);
	pmcx_write_lock();
	err = pmcx_check_lockdown(step, why) ?: pmcx_check_free(client, step, why);
	if (!err && step->reg->lease)
		err = pmcx_lease_probe(step, why);
	pmcx_write_unlock();
	return err;
}

long pmcx_msr_query_ioctl(void *object, void *request)
{
	struct pmcx_msr *msr = request;
	struct pmcx_refusal *why = &msr->header.refusal;
	struct pmcx_step step;
	int err;

	msr->op.value = msr->op.mask;
	err = check_request(object, msr, &step);
	if (!err)
		err = step.op.mask ? query_write(object, &step, why) :
				     pmcx_check_free(object, &step, why);
	msr->op.value = err ? 0 : pmcx_writable(object, msr->op.msr);
	return err;
}
