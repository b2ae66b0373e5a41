/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_MAPS_H
#define PMCX_MAPS_H

#include "stream/ring.h"

struct pmcx_maps;

struct pmcx_maps *pmcx_maps_create(struct pmcx_writer *writer, unsigned int nr_caches);
u32 pmcx_maps_current_id(struct pmcx_maps *maps, unsigned int cache, unsigned long ip);
void pmcx_maps_finish(struct pmcx_maps *maps);
void pmcx_maps_destroy(struct pmcx_maps *maps);

#endif
