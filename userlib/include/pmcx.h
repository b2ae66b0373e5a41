/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* libpmcx: registers and performance counters through /dev/pmcx. */
#ifndef LIBPMCX_H
#define LIBPMCX_H

#include <pmcx/base.h>
#include <pmcx/counter.h>
#include <pmcx/energy.h>
#include <pmcx/event.h>
#include <pmcx/hotplug.h>
#include <pmcx/mark.h>
#include <pmcx/msr.h>
#include <pmcx/stream.h>

#endif
