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
 * @result_size: the caller's
 * @nr_ops: of both arrays
 * @ops: for the messages
 */
struct pmcx_batch {
	int fd;
	bool writes;
	int err;
	struct pmcx_refusal why;
	void *results;
	size_t result_size;
	size_t nr_ops;
	struct pmcx_msr_op ops[];
};

static int check_sizes(size_t op_size, size_t result_size)
{
	return lib_check_size(op_size, LIB_SIZE_TO(struct pmcx_msr_op, value)) ?:
	       lib_check_size(result_size, LIB_SIZE_TO(struct pmcx_msr_result, reason));
}

static struct pmcx_batch *map_batch(int fd, const struct pmcx_msr_op *ops, size_t nr_ops,
				    size_t op_size, size_t result_size)
{
	struct pmcx_batch *batch = malloc(sizeof(*batch) + nr_ops * sizeof(*ops));
	int err;

	if (batch) {
		*batch = (struct pmcx_batch){
			.fd = fd,
			.results = mmap(NULL, nr_ops * result_size, PROT_READ, MAP_SHARED, fd, 0),
			.result_size = result_size,
			.nr_ops = nr_ops,
		};
		for (size_t i = 0; i < nr_ops; i++) {
			lib_copy_out(&batch->ops[i], sizeof(*ops), LIB_AT(ops, i, op_size),
				     op_size);
			batch->writes |= batch->ops[i].mask != 0;
		}
		if (batch->results != MAP_FAILED)
			return batch;
	}
	err = pmcx_fail(-errno, "cannot map the results of a batch: %m");
	free(batch);
	close(fd);
	return lib_null(err);
}

struct pmcx_batch *pmcx_batch_open_sized(int dev, const struct pmcx_msr_op *ops, size_t nr_ops,
					 unsigned int flags, size_t op_size, size_t result_size)
{
	struct pmcx_batch_open request = {
		LIB_HEADER(request, flags),
		.ops = (uintptr_t)ops,
		.nr_ops = nr_ops < UINT32_MAX ? nr_ops : UINT32_MAX,
		.op_size = op_size,
		.result_size = result_size,
	};
	const int fd = check_sizes(op_size, result_size) ?:
		       lib_ioctl(dev, PMCX_BATCH_OPEN, &request.header);
	const uint32_t index = pmcx_last_refusal()->index;

	if (fd >= 0)
		return map_batch(fd, ops, nr_ops, op_size, result_size);
	if (index < nr_ops)
		return lib_null(lib_write_failed(fd, LIB_AT(ops, index, op_size), flags));
	return lib_null(lib_context(fd, "cannot prepare a batch of %zu", nr_ops));
}

static int check_room(size_t nr_cpus, size_t nr_ops)
{
	const struct pmcx_header limit = {
		.refusal = { PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_OPS },
	};

	if (!nr_cpus || !nr_ops)
		return pmcx_fail(-EINVAL, "a batch needs a CPU and an operation");
	if (nr_ops > PMCX_MAX_OPS / nr_cpus)
		return lib_context(lib_refused(-ERANGE, &limit),
				   "cannot prepare a batch of %zu on %zu CPUs", nr_ops, nr_cpus);
	return 0;
}

struct pmcx_batch *pmcx_batch_open_cpus_sized(int dev, const struct pmcx_cpus *cpus,
					      const struct pmcx_msr_op *ops, size_t nr_ops,
					      unsigned int flags, size_t op_size,
					      size_t result_size)
{
	int err = check_sizes(op_size, result_size);
	size_t nr_cpus, count = 0;
	struct pmcx_msr_op *all;
	struct pmcx_batch *batch;
	struct pmcx_cpus usable;

	if (!err && !cpus) {
		err = pmcx_msr_cpus(dev, nr_ops ? ops->msr : 0, &usable);
		cpus = &usable;
	}
	if (err)
		return lib_null(err);
	nr_cpus = pmcx_cpus_count(cpus);
	err = check_room(nr_cpus, nr_ops);
	if (err)
		return lib_null(err);
	all = calloc(nr_cpus * nr_ops, op_size);
	if (!all)
		return lib_null(lib_refused(-ENOMEM, NULL));

	pmcx_for_each_cpu(cpu, cpus) {
		memcpy(LIB_AT(all, count, op_size), ops, nr_ops * op_size);
		for (size_t i = 0; i < nr_ops; i++)
			LIB_AT(all, count++, op_size)->cpu = cpu;
	}
	batch = pmcx_batch_open_sized(dev, all, count, flags, op_size, result_size);
	free(all);
	return batch;
}

/* Words the last failure as that of its operation, if it has one. */
static int name_operation(const struct pmcx_batch *batch, int err)
{
	const uint32_t index = pmcx_last_refusal()->index;

	return index < batch->nr_ops ? lib_msr_failed(err, &batch->ops[index]) : err;
}

static int failed(const struct pmcx_batch *batch, int err, const struct pmcx_refusal *why)
{
	return name_operation(batch, lib_refused(err, &(struct pmcx_header){ .refusal = *why }));
}

int pmcx_batch_run(struct pmcx_batch *batch)
{
	struct pmcx_header header = { .size = sizeof(header) };
	const int err = lib_ioctl(batch->fd, PMCX_BATCH_RUN, &header);

	if (!err)
		return 0;
	batch->err = err;
	batch->why = *pmcx_last_refusal();
	return name_operation(batch, err);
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
	const struct pmcx_msr_result *result;

	if (index >= batch->nr_ops)
		return pmcx_fail(-EINVAL, "the batch has no operation %zu", index);
	result = LIB_AT(batch->results, index, batch->result_size);
	if (!result->time)
		return pmcx_fail(-ENODATA, "the batch has not run");
	why.reason = result->reason;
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
	munmap(batch->results, batch->nr_ops * batch->result_size);
	close(batch->fd);
	free(batch);
}
