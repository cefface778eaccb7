/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_PATIENCE_H
#define _MUXQ_PATIENCE_H

#include "queue.h"

void muxq_patience_init(struct muxq_queue *q, u32 ns);

#endif /* _MUXQ_PATIENCE_H */
