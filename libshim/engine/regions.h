/* SPDX-License-Identifier: MIT */
/* Registered memory. Applications name it by address, and engines by number. */
#ifndef MUXQ_ENGINE_REGIONS_H
#define MUXQ_ENGINE_REGIONS_H

#include "port.h"

bool muxq_find_region(struct muxq_port *port, const void *memory, size_t length,
		      struct muxq_part *part);
bool muxq_region_hold(struct muxq_port *port, uint32_t number);
int muxq_region_unhold(struct muxq_port *port, uint32_t number);

#endif /* MUXQ_ENGINE_REGIONS_H */
