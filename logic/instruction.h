/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading an engine's ring of instructions. */
#ifndef _MUXQ_INSTRUCTION_H
#define _MUXQ_INSTRUCTION_H

#include "engine.h"

void muxq_run_instructions(struct muxq_engine *engine);

#endif /* _MUXQ_INSTRUCTION_H */
