// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prepared batches. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "msr.h"

/**
 * struct pmcx_batch - a batch's descriptor and its mapping
 * @fd: of the batch
 * @writes: it succeeds or fails whole
 * @err: of the last run that failed
 * @why: likewise
 * @results: mapped
 * @nr_ops: of both arrays
 * @ops: for the messages
 */
struct pmcx_batch {
	int fd;
	bool writes;
	int err;
	struct pmcx_refusal why;
	struct pmcx_msr_result *results;
	size_t nr_ops;
	struct pmcx_msr_op ops[];
};

static int open_batch(int dev, const struct pmcx_msr_op *ops, size_t nr_ops, unsigned int flags)
{
	struct pmcx_batch_open request = {
		LIB_HEADER(request, flags),
		.ops = (uintptr_t)ops,
		.nr_ops = nr_ops < UINT32_MAX ? nr_ops : UINT32_MAX,
	};
	const int fd = lib_ioctl(dev, PMCX_BATCH_OPEN, &request.header);
	const struct pmcx_refusal *why = pmcx_last_refusal();

	if (fd >= 0)
		return fd;
	if (why->index < nr_ops)
		return lib_write_failed(fd, &ops[why->index], flags);
	return lib_context(fd, "cannot prepare a batch of %zu", nr_ops);
}

struct pmcx_batch *pmcx_batch_open(int dev, const struct pmcx_msr_op *ops, size_t nr_ops,
				   unsigned int flags)
{
	const int fd = open_batch(dev, ops, nr_ops, flags);
	struct pmcx_batch *batch;
	int err;

	if (fd < 0)
		return lib_null(fd);
	batch = malloc(sizeof(*batch) + nr_ops * sizeof(*ops));
	if (batch) {
		*batch = (struct pmcx_batch){ .fd = fd, .nr_ops = nr_ops };
		for (size_t i = 0; i < nr_ops; i++) {
			batch->ops[i] = ops[i];
			batch->writes |= ops[i].mask != 0;
		}
		batch->results = mmap(NULL, nr_ops * sizeof(*batch->results), PROT_READ, MAP_SHARED,
				      fd, 0);
		if (batch->results != MAP_FAILED)
			return batch;
	}
	err = pmcx_fail(-errno, "cannot map the results of a batch: %m");
	free(batch);
	close(fd);
	return lib_null(err);
}

struct pmcx_batch *pmcx_batch_open_cpus(int dev, const struct pmcx_cpus *cpus,
					const struct pmcx_msr_op *ops, size_t nr_ops,
					unsigned int flags)
{
	struct pmcx_msr_op *all;
	struct pmcx_batch *batch;
	struct pmcx_cpus usable;
	size_t count = 0;

	if (!cpus) {
		const int err = pmcx_msr_cpus(dev, nr_ops ? ops->msr : 0, &usable);

		if (err)
			return lib_null(err);
		cpus = &usable;
	}
	all = calloc(pmcx_cpus_count(cpus) * nr_ops, sizeof(*all));
	if (!all)
		return lib_null(lib_refused(-ENOMEM, NULL));
	pmcx_for_each_cpu(cpu, cpus) {
		for (size_t i = 0; i < nr_ops; i++) {
			all[count] = ops[i];
			all[count++].cpu = cpu;
		}
	}
	batch = pmcx_batch_open(dev, all, count, flags);
	free(all);
	return batch;
}

static int failed(const struct pmcx_batch *batch, int err, const struct pmcx_refusal *why)
{
	lib_refused(err, &(struct pmcx_header){ .refusal = *why });
	return why->index < batch->nr_ops ? lib_msr_failed(err, &batch->ops[why->index]) : err;
}

int pmcx_batch_run(struct pmcx_batch *batch)
{
	struct pmcx_header header = { .size = sizeof(header) };
	const int err = lib_ioctl(batch->fd, PMCX_BATCH_RUN, &header);

	if (!err)
		return 0;
	batch->err = err;
	batch->why = *pmcx_last_refusal();
	return failed(batch, err, &batch->why);
}

const struct pmcx_msr_result *pmcx_batch_results(const struct pmcx_batch *batch)
{
	return batch->results;
}

/* Of the reasons for which a read that has been checked can still fail. */
static int errno_of(uint32_t reason)
{
	switch (reason) {
	case PMCX_REASON_FEATURE_OFF:
		return -ENODEV;
	case PMCX_REASON_CPU_OFFLINE:
		return -ENXIO;
	case PMCX_REASON_REVOKED:
	case PMCX_REASON_LOCKDOWN:
		return -EPERM;
	case PMCX_REASON_HELD_BY_RESCTRL:
		return -EBUSY;
	default:
		return -EIO;
	}
}

int pmcx_batch_status(const struct pmcx_batch *batch, size_t index)
{
	struct pmcx_refusal why = { .index = index };

	if (index >= batch->nr_ops)
		return pmcx_fail(-EINVAL, "the batch has no operation %zu", index);
	if (!batch->results[index].time)
		return pmcx_fail(-ENODATA, "the batch has not run");
	why.reason = batch->results[index].reason;
	if (!why.reason)
		return 0;
	if (batch->writes && batch->err)
		return failed(batch, batch->err, &batch->why);
	return failed(batch, errno_of(why.reason), &why);
}

int pmcx_batch_fd(const struct pmcx_batch *batch)
{
	return batch->fd;
}

void pmcx_batch_close(struct pmcx_batch *batch)
{
	if (!batch)
		return;
	munmap(batch->results, batch->nr_ops * sizeof(*batch->results));
	close(batch->fd);
	free(batch);
}
