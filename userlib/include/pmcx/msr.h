/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef LIBPMCX_MSR_H
#define LIBPMCX_MSR_H

#include <pmcx/base.h>

#endif
