/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_HOLDERS_H
#define PMCX_HOLDERS_H

#include <linux/types.h>

struct pmcx_client;

/* Under pmcx_write_lock(). PIDs are in the caller's namespace. */
pid_t pmcx_holder_pid(const struct pmcx_client *client);
bool pmcx_holder_is(const struct pmcx_client *client, pid_t pid);
void pmcx_holders_revoke(pid_t pid);

#endif
