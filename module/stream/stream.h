/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_H
#define PMCX_STREAM_H

#define PMCX_STREAM_IOCTLS

static inline int pmcx_stream_init(void) { return 0; }
static inline void pmcx_stream_exit(void) { }

#endif
