/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_UPTIME_H
#define PMCX_UPTIME_H

#include <linux/types.h>

/* From the hotplug callback. */
void pmcx_uptime_cpu_changed(unsigned int cpu, bool online);
void pmcx_uptime_sleep_changed(void);

long pmcx_uptime_ioctl(void *object, void *request);

#endif
