/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module uses of the streams. */
#ifndef PMCX_STREAM_H
#define PMCX_STREAM_H

#include <linux/fs.h>

extern const struct file_operations pmcx_stream_fops;

long pmcx_sampler_open_ioctl(void *object, void *request);
long pmcx_watch_open_ioctl(void *object, void *request);
long pmcx_stream_layout_ioctl(void *object, void *request);
long pmcx_stream_totals_ioctl(void *object, void *request);
long pmcx_stream_stop_ioctl(void *object, void *request);

#endif
