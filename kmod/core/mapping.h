/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_MAPPING_H
#define _MUXQ_MAPPING_H

#include "queue.h"

struct vm_area_struct;

int muxq_mapping_create(struct muxq_queue *q, struct muxq_setup *setup);
void muxq_mapping_destroy(struct muxq_queue *q);
int muxq_mapping_mmap(struct muxq_queue *q, struct vm_area_struct *vma);

int muxq_words_grow(struct muxq_queue *q);
void muxq_words_free(struct muxq_queue *q);
u64 *muxq_word_at(struct muxq_queue *q, u32 index);

#endif /* _MUXQ_MAPPING_H */
