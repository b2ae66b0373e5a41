/* SPDX-License-Identifier: GPL-2.0 */
/* What resctrl is doing. It exports nothing, and nothing tells of a mount. */
#ifndef PMCX_RESCTRL_H
#define PMCX_RESCTRL_H

#include <linux/types.h>

/* From any context. */
bool pmcx_resctrl_mounted(void);
bool pmcx_resctrl_uses_abmc(void);
bool pmcx_resctrl_has_task_in(u32 rmid, u32 closid);

/* Under pmcx_write_lock(). While it is @on, a mount soon has someone take that lock. */
void pmcx_resctrl_watch(bool on);

/* Brings pmcx_resctrl_uses_abmc() up to date. Not under the hotplug lock. */
void pmcx_resctrl_ask(void);

int pmcx_resctrl_init(void);
void pmcx_resctrl_exit(void);

#endif
