/* SPDX-License-Identifier: GPL-2.0 */
/* Copying requests and their arrays, in any size from the first that each has had. */
#ifndef PMCX_REQUEST_H
#define PMCX_REQUEST_H

#include <linux/cpumask.h>
#include <linux/fs.h>
#include <linux/uaccess.h>

#include "core/refusal.h"

/**
 * struct pmcx_request - an entry of the ioctl table
 * @fops: the kind of descriptor that it is for
 * @run: gets the file's private data, and the ioctl's argument
 */
struct pmcx_request {
	const struct file_operations *fops;
	long (*run)(void *object, struct pmcx_header __user *user);
};

/* The table is by the request's number. */
void pmcx_requests_register(const struct pmcx_request *table, unsigned int nr);

/* For .unlocked_ioctl of the device and of every object. */
long pmcx_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

int pmcx_request_resize(struct pmcx_header *header, size_t size, size_t first,
			const struct pmcx_header __user *user, u32 user_size);

/* These two are inline so that the usual copy has a constant size, which needs no check. */
static __always_inline int pmcx_request_from_user(struct pmcx_header *header, size_t size,
						  size_t first,
						  const struct pmcx_header __user *user)
{
	u32 user_size;
	int err;

	if (get_user(user_size, &user->size))
		return -EFAULT;
	if (likely(user_size == size))
		err = copy_from_user(header, user, size) ? -EFAULT : 0;
	else
		err = pmcx_request_resize(header, size, first, user, user_size);
	header->size = min_t(u32, user_size, size);
	header->refusal = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	return err;
}

/* Without @reply only a refusal goes back. Returns @ret, the handler's, or -EFAULT. */
static __always_inline long pmcx_request_to_user(struct pmcx_header __user *user,
						 const struct pmcx_header *header, size_t size,
						 bool reply, long ret)
{
	if (reply && likely(header->size == size))
		return copy_to_user(user, header, size) ? -EFAULT : ret;
	if (reply)
		return copy_to_user(user, header, min_t(u32, header->size, size)) ? -EFAULT : ret;
	if (ret < 0 && copy_to_user(&user->refusal, &header->refusal, sizeof(header->refusal)))
		return -EFAULT;
	return ret;
}

/* The caller's size of an element, whose first release ended with @last; or -errno. */
#define pmcx_element_size(type, last, user_size) \
	__pmcx_element_size(offsetofend(type, last), user_size)

/*
 * @user is the caller's array as a request has it, and @user_size its element size.
 * Each element is zero-extended or cut short; on the way in, only zeros are cut.
 */
#define pmcx_array_from_user(array, nr, last, user, user_size) \
	__pmcx_array_from_user(array, sizeof(*(array)), nr, u64_to_user_ptr(user), \
			       pmcx_element_size(typeof(*(array)), last, user_size))
#define pmcx_array_to_user(array, nr, last, user, user_size) \
	__pmcx_array_to_user(array, sizeof(*(array)), nr, u64_to_user_ptr(user), \
			     pmcx_element_size(typeof(*(array)), last, user_size))

static inline int __pmcx_element_size(size_t first, u32 user_size)
{
	if (user_size > PMCX_MAX_ELEMENT_SIZE)
		return -E2BIG;
	return !user_size ? first : user_size < first ? -EINVAL : user_size;
}

int __pmcx_array_from_user(void *array, size_t size, size_t nr, const void __user *user,
			   int user_size);
int pmcx_array_resize_to_user(const void *array, size_t size, size_t nr, void __user *user,
			      int user_size);

static inline int __pmcx_array_to_user(const void *array, size_t size, size_t nr,
				       void __user *user, int user_size)
{
	if (likely(user_size == size))
		return copy_to_user(user, array, nr * size) ? -EFAULT : 0;
	return pmcx_array_resize_to_user(array, size, nr, user, user_size);
}

int pmcx_cpumask_from_user(struct cpumask *cpus, const struct pmcx_cpumask *from,
			   const struct cpumask *allowed, struct pmcx_refusal *why);

#endif
