/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_CONTROL_H
#define _MUXQ_CONTROL_H

#include "source.h"

int muxq_source_add(struct muxq_queue *q, const struct muxq_ctl *ctl);
int muxq_source_modify(struct muxq_queue *q, const struct muxq_ctl *ctl);
int muxq_source_remove(struct muxq_queue *q, const struct muxq_ctl *ctl);
void muxq_source_destroy(struct muxq_source *src);
int muxq_sources_init(void);
void muxq_sources_exit(void);

#endif /* _MUXQ_CONTROL_H */
