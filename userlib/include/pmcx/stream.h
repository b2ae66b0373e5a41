/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef LIBPMCX_STREAM_H
#define LIBPMCX_STREAM_H

#include <pmcx/base.h>

#endif
