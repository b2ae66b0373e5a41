// SPDX-License-Identifier: GPL-2.0
/* An open descriptor of the device, and its rights. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "client.h"
#include "ioctl.h"

int pmcx_client_require(const struct pmcx_client *client, u32 rights, u32 index,
			struct pmcx_refusal *why)
{
	const u32 missing = rights & ~pmcx_client_rights(client);

	return missing ? pmcx_refuse(why, PMCX_REASON_NO_PRIVILEGE, index, missing) : 0;
}

static void client_free(struct kref *ref)
{
	struct pmcx_client *client = container_of(ref, struct pmcx_client, ref);

	put_cred(client->cred);
	free_cpumask_var(client->cpus);
	kfree(client);
}

void pmcx_client_get(struct pmcx_client *client)
{
	kref_get(&client->ref);
}

void pmcx_client_put(struct pmcx_client *client)
{
	kref_put(&client->ref, client_free);
}

static int client_open(struct inode *inode, struct file *file)
{
	struct pmcx_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client || !alloc_cpumask_var(&client->cpus, GFP_KERNEL_ACCOUNT)) {
		kfree(client);
		return -ENOMEM;
	}
	kref_init(&client->ref);
	client->cred = get_cred(file->f_cred);
	cpumask_copy(client->cpus, cpu_possible_mask);

	if (ns_capable_noaudit(&init_user_ns, CAP_PERFMON))
		client->rights |= PMCX_RIGHT_KERNEL | PMCX_RIGHT_SYSTEM;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_RAWIO))
		client->rights |= PMCX_RIGHT_RAWIO;

	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int client_release(struct inode *inode, struct file *file)
{
	pmcx_client_put(file->private_data);
	return 0;
}

const struct file_operations pmcx_device_fops = {
	.owner		= THIS_MODULE,
	.open		= client_open,
	.release	= client_release,
	.unlocked_ioctl	= pmcx_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};
