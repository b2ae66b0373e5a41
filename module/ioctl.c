// SPDX-License-Identifier: GPL-2.0
/* The table of requests, and the copying and checking that they share. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

/*
 * Without padding, no structure leaks a byte or differs for a 32-bit caller. The
 * catalogue's types are in no request.
 */
#include <linux/pmcx/register.h>
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include <linux/pmcx.h>
#pragma GCC diagnostic pop

#include "caps.h"
#include "client.h"
#include "compat.h"
#include "counter/counter.h"
#include "ioctl.h"
#include "msr/msr.h"
#include "stream/stream.h"
#include "uptime.h"

#define PMCX_REQUEST_MAX	128

/**
 * struct pmcx_op - one request
 * @fops: the kind of descriptor that it is for
 * @run: gets the file's private data, and the structure
 * @flags: those that the header may have
 * @size: of the structure; 0 without one
 * @reply: the structure goes back whole, not only its refusal
 */
struct pmcx_op {
	const struct file_operations *fops;
	long (*run)(void *object, void *request);
	u32 flags;
	u16 size;
	bool reply;
};

#define REQUEST_SIZE(tag) \
	(sizeof(struct tag) + BUILD_BUG_ON_ZERO(sizeof(struct tag) > PMCX_REQUEST_MAX))

#define OP(cmd, file, fn) \
	[_IOC_NR(cmd)] = { &pmcx_##file##_fops, fn }
#define OP_IN(cmd, file, fn, tag, known) \
	[_IOC_NR(cmd)] = { &pmcx_##file##_fops, fn, known, REQUEST_SIZE(tag) }
#define OP_INOUT(cmd, file, fn, tag, known) \
	[_IOC_NR(cmd)] = { &pmcx_##file##_fops, fn, known, REQUEST_SIZE(tag), true }

static const struct pmcx_op pmcx_ops[] = {
	OP_INOUT(PMCX_INFO, device, pmcx_info_ioctl, pmcx_info, 0),
	OP_IN(PMCX_CHILD_OPEN, device, pmcx_child_open_ioctl, pmcx_header,
	      PMCX_CHILD_READ_ONLY | PMCX_CHILD_BORROW),
	OP_INOUT(PMCX_UPTIME, device, pmcx_uptime_ioctl, pmcx_uptime, 0),

	OP_INOUT(PMCX_MSR_READ, device, pmcx_msr_read_ioctl, pmcx_msr, 0),
	OP_IN(PMCX_MSR_WRITE, device, pmcx_msr_write_ioctl, pmcx_msr, PMCX_MSR_KEEP),
	OP_INOUT(PMCX_MSR_QUERY, device, pmcx_msr_query_ioctl, pmcx_msr, PMCX_MSR_KEEP),
	OP_IN(PMCX_MSR_RELEASE, device, pmcx_msr_release_ioctl, pmcx_header, PMCX_RELEASE_ALL),
	OP_IN(PMCX_BATCH_OPEN, device, pmcx_batch_open_ioctl, pmcx_batch_open, PMCX_MSR_KEEP),
	OP_IN(PMCX_BATCH_RUN, batch, pmcx_batch_run_ioctl, pmcx_header, 0),
	OP_INOUT(PMCX_HOLD_LIST, device, pmcx_hold_list_ioctl, pmcx_hold_list, 0),
	OP_IN(PMCX_HOLD_REVOKE, device, pmcx_hold_revoke_ioctl, pmcx_hold_revoke, PMCX_REVOKE_ALL),
	OP_IN(PMCX_POLICY_LOAD, device, pmcx_policy_load_ioctl, pmcx_policy_request, 0),
	OP_INOUT(PMCX_POLICY_GET, device, pmcx_policy_get_ioctl, pmcx_policy_request, 0),
	OP_IN(PMCX_NARROW, device, pmcx_narrow_ioctl, pmcx_narrow, PMCX_NARROW_REGISTERS),

	OP_IN(PMCX_SET_OPEN, device, pmcx_set_open_ioctl, pmcx_set_open,
	      PMCX_SET_STOPPED | PMCX_SET_ON_EXEC | PMCX_SET_POOL_ONLY | PMCX_SET_NO_POOL |
	      PMCX_SET_USER_READ | PMCX_SET_BY_PATH),
	OP_IN(PMCX_SET_READ, set, pmcx_set_read_ioctl, pmcx_set_read, 0),
	OP_INOUT(PMCX_SET_ROWS, set, pmcx_set_rows_ioctl, pmcx_set_rows, 0),
	OP(PMCX_SET_START, set, pmcx_set_start_ioctl),
	OP(PMCX_SET_STOP, set, pmcx_set_stop_ioctl),
	OP(PMCX_SET_POOLED, set, pmcx_set_pooled_ioctl),

	OP_IN(PMCX_SAMPLER_OPEN, device, pmcx_sampler_open_ioctl, pmcx_sampler_open,
	      PMCX_SAMPLE_ON_EXEC | PMCX_SAMPLE_BRANCHES | PMCX_SAMPLE_MAPS),
	OP_IN(PMCX_WATCH_OPEN, device, pmcx_watch_open_ioctl, pmcx_watch_open,
	      PMCX_WATCH_LATEST_ONLY),
	OP_INOUT(PMCX_STREAM_LAYOUT, stream, pmcx_stream_layout_ioctl, pmcx_stream_layout, 0),
	OP_INOUT(PMCX_STREAM_TOTALS, stream, pmcx_stream_totals_ioctl, pmcx_stream_totals, 0),
	OP(PMCX_STREAM_STOP, stream, pmcx_stream_stop_ioctl),
};

static const u8 pmcx_errnos[] = {
	[PMCX_REASON_NOT_IN_POLICY]	= EACCES,
	[PMCX_REASON_FORBIDDEN]		= EACCES,
	[PMCX_REASON_NARROWED]		= EACCES,
	[PMCX_REASON_READ_ONLY]		= EACCES,
	[PMCX_REASON_OUTSIDE_MASK]	= EACCES,
	[PMCX_REASON_NO_PRIVILEGE]	= EPERM,
	[PMCX_REASON_LOCKDOWN]		= EPERM,
	[PMCX_REASON_REVOKED]		= EPERM,
	[PMCX_REASON_ABSENT]		= ENODEV,
	[PMCX_REASON_FEATURE_OFF]	= ENODEV,
	[PMCX_REASON_NO_PMU]		= ENODEV,
	[PMCX_REASON_FAULTED]		= EIO,
	[PMCX_REASON_CHANGED]		= EIO,
	[PMCX_REASON_CPU_OFFLINE]	= ENXIO,
	[PMCX_REASON_HELD]		= EBUSY,
	[PMCX_REASON_HELD_BY_PERF]	= EBUSY,
	[PMCX_REASON_HELD_BY_RESCTRL]	= EBUSY,
	[PMCX_REASON_NO_COUNTER]	= EBUSY,
	[PMCX_REASON_NEEDS_KEEP]	= EINVAL,
	[PMCX_REASON_NO_KEEP]		= EINVAL,
	[PMCX_REASON_BAD_EVENT]		= ENOENT,
	[PMCX_REASON_NOT_PER_TASK]	= EOPNOTSUPP,
	[PMCX_REASON_NO_BRANCH_RECORDS]	= EOPNOTSUPP,
	[PMCX_REASON_KERNEL_LACKS]	= EOPNOTSUPP,
	[PMCX_REASON_NO_PROCESS]	= ESRCH,
	[PMCX_REASON_NOT_CGROUP2]	= EBADF,
	[PMCX_REASON_LIMIT]		= ERANGE,
	[PMCX_REASON_QUOTA]		= EDQUOT,
	[PMCX_REASON_HELD_BY_CPUFREQ]	= EBUSY,
};

int pmcx_reason_errno(enum pmcx_reason reason)
{
	return -pmcx_errnos[reason];
}

/* Fills @cpus with the CPUs that a request names, which must all be @allowed. */
int pmcx_cpumask_from_user(struct cpumask *cpus, const struct pmcx_cpumask *from,
			   const struct cpumask *allowed, struct pmcx_refusal *why)
{
	const unsigned int bits = cpumask_size() * BITS_PER_BYTE;
	unsigned int cpu;
	int err;

	if (from->reserved || from->size > PAGE_SIZE || (from->bits && !from->size))
		return -EINVAL;
	if (!from->size) {
		cpumask_and(cpus, allowed, cpu_possible_mask);
		return 0;
	}

	err = copy_struct_from_user(cpus, cpumask_size(), u64_to_user_ptr(from->bits),
				    from->size);
	if (err == -E2BIG)
		return pmcx_refuse(why, PMCX_REASON_CPU_OFFLINE, PMCX_NO_INDEX, PMCX_NO_SUCH_CPU);
	if (err)
		return err;

	for_each_set_bit(cpu, cpumask_bits(cpus), bits) {
		if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
			return pmcx_refuse(why, PMCX_REASON_CPU_OFFLINE, PMCX_NO_INDEX,
					   PMCX_NO_SUCH_CPU);
		if (!cpumask_test_cpu(cpu, allowed))
			return pmcx_refuse(why, PMCX_REASON_NARROWED, PMCX_NO_INDEX,
					   PMCX_NARROWED_CPUS);
	}
	return cpumask_empty(cpus) ? -EINVAL : 0;
}

/* A structure that is not of the module's size: from a newer header, or wrong. */
static noinline int copy_other_size(const struct pmcx_op *op, struct pmcx_header *header,
				    const void __user *user)
{
	if (header->size < op->size)
		return -EINVAL;
	if (header->size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(header, op->size, user, header->size);
}

/*
 * The table's sizes are bounded at build time. That hardened usercopy checks them
 * again would make a read of one register a tenth dearer, hence the underscores.
 */
static __always_inline long pmcx_request(const struct pmcx_op *op, void *object,
					 struct pmcx_header __user *user)
{
	union {
		struct pmcx_header header;
		u8 bytes[PMCX_REQUEST_MAX];
	} request __uninitialized;
	struct pmcx_header *header = &request.header;
	long ret;

	if (_copy_from_user(&request, user, op->size))
		return -EFAULT;
	if (unlikely(header->size != op->size)) {
		ret = copy_other_size(op, header, user);
		if (ret)
			return ret;
	}

	header->refusal = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	ret = header->flags & ~op->flags ? -EINVAL : op->run(object, &request);

	if (op->reply)
		return _copy_to_user(user, &request, op->size) ? -EFAULT : ret;
	if (ret < 0 && copy_to_user(&user->refusal, &header->refusal, sizeof(header->refusal)))
		return -EFAULT;
	return ret;
}

long pmcx_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	const unsigned int nr = cmd - PMCX_IO(0);
	const struct pmcx_op *op;

	if (nr >= ARRAY_SIZE(pmcx_ops))
		return -ENOTTY;
	op = &pmcx_ops[array_index_nospec(nr, ARRAY_SIZE(pmcx_ops))];
	if (op->fops != file->f_op)
		return -ENOTTY;

	if (!op->size)
		return op->run(file->private_data, NULL);
	return pmcx_request(op, file->private_data, (void __user *)arg);
}
