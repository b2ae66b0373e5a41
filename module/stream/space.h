/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_SPACE_H
#define PMCX_STREAM_SPACE_H

#include "ring.h"

struct pmcx_spaces;

struct pmcx_spaces *pmcx_spaces_create(struct pmcx_writer *writer, unsigned int nr_caches);
u32 pmcx_space_of_current(struct pmcx_spaces *spaces, unsigned int cache, unsigned long ip);
void pmcx_spaces_finish(struct pmcx_spaces *spaces);
void pmcx_spaces_destroy(struct pmcx_spaces *spaces);

#endif
