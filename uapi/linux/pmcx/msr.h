/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_PMCX_MSR_H
#define _UAPI_LINUX_PMCX_MSR_H

#include <linux/pmcx/base.h>

#endif
