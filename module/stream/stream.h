/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module uses of the streams. */
#ifndef PMCX_STREAM_H
#define PMCX_STREAM_H

#include "core/client.h"

#define PMCX_SAMPLE_FLAGS	(PMCX_SAMPLE_ON_EXEC | PMCX_SAMPLE_BRANCHES | PMCX_SAMPLE_MAPS)

struct pmcx_stream;

extern const struct file_operations pmcx_stream_fops;

long pmcx_sampler_open_ioctl(struct pmcx_client *client, struct pmcx_sampler_open *open);
long pmcx_watch_open_ioctl(struct pmcx_client *client, struct pmcx_watch_open *open);
long pmcx_stream_layout_ioctl(struct pmcx_stream *stream, struct pmcx_stream_layout *layout);
long pmcx_stream_totals_ioctl(struct pmcx_stream *stream, struct pmcx_stream_totals *totals);
long pmcx_stream_stop_ioctl(struct pmcx_stream *stream);

#endif
