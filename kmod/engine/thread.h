/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_ENGINE_THREAD_H
#define _MUXQ_ENGINE_THREAD_H

#include "logic/engine.h"

void muxq_engines_run(struct muxq_machine *machine, struct muxq_claimer claimer,
		      bool all);
bool muxq_engines_unattended(struct muxq_machine *machine);
void muxq_engines_stop(struct muxq_machine *machine);
int muxq_engine_flush(struct muxq_engine *engine);
int muxq_engine_donate(struct muxq_engine *engine);

#endif /* _MUXQ_ENGINE_THREAD_H */
