/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An engine's turn. Each part is bounded, so that none starves the others. */
#ifndef _MUXQ_TURN_H
#define _MUXQ_TURN_H

#include "engine.h"

void muxq_engine_turn(struct muxq_engine *engine, bool all);

#endif /* _MUXQ_TURN_H */
