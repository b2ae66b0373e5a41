// SPDX-License-Identifier: GPL-2.0
/* An open descriptor of the device, and its rights. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "client.h"
#include "ioctl.h"
#include "msr/policy.h"
#include "msr/undo.h"

static DEFINE_MUTEX(pmcx_clients_lock);
static LIST_HEAD(pmcx_clients);

int pmcx_client_require(const struct pmcx_client *client, u32 rights, u32 index,
			struct pmcx_refusal *why)
{
	const u32 missing = rights & ~pmcx_client_rights(client);

	return missing ? pmcx_refuse(why, PMCX_REASON_NO_PRIVILEGE, index, missing) : 0;
}

/* For what changes the machine beyond the descriptor's own life. */
int pmcx_client_require_admin(const struct pmcx_client *client, struct pmcx_refusal *why)
{
	if (client->read_only)
		return pmcx_refuse(why, PMCX_REASON_READ_ONLY, PMCX_NO_INDEX, 0);
	if (client->capable & ~pmcx_client_rights(client) & PMCX_RIGHT_RAWIO)
		return pmcx_refuse(why, PMCX_REASON_NARROWED, PMCX_NO_INDEX, 0);
	return pmcx_client_require(client, PMCX_RIGHT_RAWIO, PMCX_NO_INDEX, why);
}

static void update_rights(struct pmcx_client *client)
{
	const u32 rights = client->capable | pmcx_policy_grants(client->cred);

	lockdep_assert_held(&pmcx_clients_lock);
	WRITE_ONCE(client->rights, rights & client->rights_limit);
	WRITE_ONCE(client->reach, (rights & client->reach_limit) | PMCX_RIGHT_ANYONE);
}

void pmcx_client_limit(struct pmcx_client *client, u32 rights, u32 reach)
{
	mutex_lock(&pmcx_clients_lock);
	client->rights_limit &= rights;
	client->reach_limit &= reach;
	update_rights(client);
	mutex_unlock(&pmcx_clients_lock);
}

/* To be called once the site's grants have changed. */
void pmcx_clients_update(void)
{
	struct pmcx_client *client;

	mutex_lock(&pmcx_clients_lock);
	list_for_each_entry(client, &pmcx_clients, node) {
		update_rights(client);
		cond_resched();
	}
	mutex_unlock(&pmcx_clients_lock);
}

static void client_free(struct kref *ref)
{
	struct pmcx_client *client = container_of(ref, struct pmcx_client, ref);

	mutex_lock(&pmcx_clients_lock);
	list_del(&client->node);
	mutex_unlock(&pmcx_clients_lock);

	kvfree(rcu_dereference_protected(client->rules, true));
	put_pid(client->writer);
	put_cred(client->cred);
	free_cpumask_var(client->cpus);
	kfree(client);
}

void pmcx_client_get(struct pmcx_client *client)
{
	kref_get(&client->ref);
}

/* May sleep. */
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
	client->read_only = !(file->f_mode & FMODE_WRITE);
	client->reach_limit = U32_MAX;
	client->rights_limit = U32_MAX;
	cpumask_copy(client->cpus, cpu_possible_mask);

	if (ns_capable_noaudit(&init_user_ns, CAP_PERFMON))
		client->capable |= PMCX_RIGHT_KERNEL | PMCX_RIGHT_SYSTEM;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_RAWIO))
		client->capable |= PMCX_RIGHT_RAWIO;

	mutex_lock(&pmcx_clients_lock);
	list_add(&client->node, &pmcx_clients);
	update_rights(client);
	mutex_unlock(&pmcx_clients_lock);

	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int client_release(struct inode *inode, struct file *file)
{
	pmcx_undo_close(file->private_data);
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
