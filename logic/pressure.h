/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Winning memory back from the peers that have held the most for longest. */
#ifndef _MUXQ_PRESSURE_H
#define _MUXQ_PRESSURE_H

#include "engine.h"

void muxq_pressure_relieve(struct muxq_engine *engine);

/* For wherever the engine has nothing half done. */
static inline void muxq_pressure_check(struct muxq_engine *engine)
{
	if (engine->budget.grown)
		muxq_pressure_relieve(engine);
}

#endif /* _MUXQ_PRESSURE_H */
