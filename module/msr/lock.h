/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_LOCK_H
#define PMCX_LOCK_H

#include <linux/mutex.h>

#define PMCX_ALL_CPUS	(-1)

/* Guards writes, holds and leases. Taken bare only to look at who holds what. */
extern struct mutex pmcx_write_mutex;

/* These keep CPUs from going and coming, too. */
void pmcx_write_lock(void);
int pmcx_write_begin(void);
void pmcx_write_unlock(void);

bool pmcx_shutting_down(void);

void pmcx_lock_init(void);
void pmcx_lock_exit(void);

#endif
