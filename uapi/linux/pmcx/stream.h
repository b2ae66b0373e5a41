/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_PMCX_STREAM_H
#define _UAPI_LINUX_PMCX_STREAM_H

#include <linux/pmcx/base.h>

#endif
