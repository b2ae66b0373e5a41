/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module uses of the streams. */
#ifndef PMCX_STREAM_H
#define PMCX_STREAM_H

#include <linux/fs.h>

extern const struct file_operations pmcx_stream_fops;

long pmcx_sampler_open(void *object, void *request);
long pmcx_watch_open(void *object, void *request);
long pmcx_stream_layout_ioctl(void *object, void *request);
long pmcx_stream_totals_ioctl(void *object, void *request);
long pmcx_stream_stop_ioctl(void *object, void *request);

#define PMCX_STREAM_IOCTLS								\
	PMCX_OP_IN(PMCX_SAMPLER_OPEN, pmcx_device_fops, pmcx_sampler_open,		\
		   struct pmcx_sampler_open,						\
		   PMCX_SAMPLE_ON_EXEC | PMCX_SAMPLE_BRANCHES | PMCX_SAMPLE_MAPS),	\
	PMCX_OP_IN(PMCX_WATCH_OPEN, pmcx_device_fops, pmcx_watch_open,			\
		   struct pmcx_watch_open, PMCX_WATCH_LATEST_ONLY),			\
	PMCX_OP_INOUT(PMCX_STREAM_LAYOUT, pmcx_stream_fops, pmcx_stream_layout_ioctl,	\
		      struct pmcx_stream_layout, 0),					\
	PMCX_OP_INOUT(PMCX_STREAM_TOTALS, pmcx_stream_fops, pmcx_stream_totals_ioctl,	\
		      struct pmcx_stream_totals, 0),					\
	PMCX_OP_VOID(PMCX_STREAM_STOP, pmcx_stream_fops, pmcx_stream_stop_ioctl),

static inline int pmcx_stream_init(void) { return 0; }
static inline void pmcx_stream_exit(void) { }

#endif
