/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_MAPPING_H
#define _MUXQ_MAPPING_H

#include <linux/mm.h>

#include "queue.h"

int muxq_mapping_create(struct muxq_queue *q, struct muxq_setup *setup);
vm_fault_t muxq_mapping_fault(struct vm_fault *vmf);

static inline u32 muxq_mapping_size(struct muxq_queue *q)
{
	return q->words_offset + PAGE_ALIGN(q->max_sources * sizeof(u64));
}

#define MUXQ_WORDS_PER_PAGE (PAGE_SIZE / sizeof(u64))

/* With no lock held, this may be out of date. */
static inline u32 muxq_nr_words(struct muxq_queue *q)
{
	return min_t(u32, READ_ONCE(q->nr_word_pages) * MUXQ_WORDS_PER_PAGE,
		     q->max_sources);
}

int muxq_words_grow(struct muxq_queue *q);
void muxq_words_free(struct muxq_queue *q);
u64 *muxq_word_at(struct muxq_queue *q, u32 index);

#endif /* _MUXQ_MAPPING_H */
