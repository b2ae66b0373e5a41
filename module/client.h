/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_CLIENT_H
#define PMCX_CLIENT_H

#include <linux/cpumask.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/pmcx.h>

/**
 * struct pmcx_client - one open() of the device
 * @ref: held by the file and by each object opened through it
 * @cred: the opener's
 * @rights: PMCX_RIGHT_*
 * @cpus: those that it may use
 */
struct pmcx_client {
	struct kref ref;
	const struct cred *cred;
	u32 rights;
	cpumask_var_t cpus;
};

extern const struct file_operations pmcx_device_fops;

void pmcx_client_get(struct pmcx_client *client);
void pmcx_client_put(struct pmcx_client *client);

static inline u32 pmcx_client_rights(const struct pmcx_client *client)
{
	return READ_ONCE(client->rights);
}

int pmcx_client_require(const struct pmcx_client *client, u32 rights, u32 index,
			struct pmcx_refusal *why);

#endif
