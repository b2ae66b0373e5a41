/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_CAPS_H
#define PMCX_CAPS_H

#include <linux/pmcx.h>

/* What CPUID says of this machine. Constant once the module is loaded. */
extern struct pmcx_info pmcx_caps;

void pmcx_caps_init(void);
u64 pmcx_longest_period(void);
long pmcx_info_ioctl(void *object, void *request);

void pmcx_amd_caps(struct pmcx_info *caps);
bool pmcx_amd_needs_merge(u64 config);
void pmcx_intel_caps(struct pmcx_info *caps);
bool pmcx_intel_may_be_fixed(const struct pmcx_event *event);
bool pmcx_intel_narrow_writes(void);

#endif
