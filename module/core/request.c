// SPDX-License-Identifier: GPL-2.0
/* Finding a request's handler, and copying what a request points to. */
#include <linux/nospec.h>
#include <linux/sched.h>

#include "core/request.h"

static const struct pmcx_request *requests __ro_after_init;
static unsigned int nr_requests __ro_after_init;

void __init pmcx_requests_register(const struct pmcx_request *table, unsigned int nr)
{
	requests = table;
	nr_requests = nr;
}

long pmcx_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	const unsigned int nr = cmd - PMCX_IO(0);
	const struct pmcx_request *request;

	if (nr >= nr_requests)
		return -ENOTTY;
	request = &requests[array_index_nospec(nr, nr_requests)];
	if (request->fops != file->f_op)
		return -ENOTTY;
	return request->run(file->private_data, (void __user *)arg);
}

/* Copies a request that is not of the module's size. */
int pmcx_request_resize(struct pmcx_header *header, size_t size, size_t first,
			const struct pmcx_header __user *user, u32 user_size)
{
	if (user_size < first)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(header, size, user, user_size);
}

int __pmcx_array_from_user(void *array, size_t size, size_t nr, const void __user *user,
			   int user_size)
{
	int err = min(user_size, 0);

	if (user_size == size)
		return copy_from_user(array, user, nr * size) ? -EFAULT : 0;
	for (; nr && !err; nr--, array += size, user += user_size) {
		err = copy_struct_from_user(array, size, user, user_size);
		cond_resched();
	}
	return err;
}

int pmcx_array_resize_to_user(const void *array, size_t size, size_t nr, void __user *user,
			      int user_size)
{
	const size_t common = min_t(size_t, size, user_size);

	if (user_size < 0)
		return user_size;
	for (; nr; nr--, array += size, user += user_size) {
		if (copy_to_user(user, array, common) ||
		    clear_user(user + common, user_size - common))
			return -EFAULT;
		cond_resched();
	}
	return 0;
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
