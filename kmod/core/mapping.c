// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory that a queue shares with its process: the rings, which have a
 * fixed size, and the ownership words, which grow a page at a time.
 */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "mapping.h"
#include "quota.h"

#define MUXQ_GFP_SHARED (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

/**
 * muxq_mapping_create() - allocate the rings
 * @q: a new queue
 * @setup: has their sizes, and receives the layout
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_mapping_create(struct muxq_queue *q, struct muxq_setup *setup)
{
	u32 entries = setup->ring_entries + setup->lanes * setup->lane_entries;

	setup->events_offset = struct_size(q->shared, ends, 1 + setup->lanes);
	setup->returns_offset =
		setup->events_offset + entries * sizeof(struct muxq_entry);
	setup->words_offset = PAGE_ALIGN(setup->returns_offset +
					 setup->ring_entries * sizeof(u64));
	q->words_offset = setup->words_offset;
	setup->map_size = muxq_mapping_size(q);

	/* vmalloc_user() would not charge the cgroup. */
	q->shared = __vmalloc(q->words_offset, MUXQ_GFP_SHARED);
	return q->shared ? 0 : -ENOMEM;
}

static int muxq_words_add_page(struct muxq_queue *q)
{
	struct page *page;
	int err;

	if (q->nr_word_pages * MUXQ_WORDS_PER_PAGE >= q->max_sources)
		return -ENOSPC;
	if (!muxq_charge(q->quota, &muxq_user_sources, MUXQ_WORDS_PER_PAGE))
		return -EDQUOT;

	page = alloc_page(MUXQ_GFP_SHARED);
	if (!page) {
		err = -ENOMEM;
		goto uncharge;
	}
	err = xa_insert(&q->word_pages, q->nr_word_pages, page,
			GFP_KERNEL_ACCOUNT);
	if (err)
		goto put_page;

	WRITE_ONCE(q->nr_word_pages, q->nr_word_pages + 1);
	return muxq_nr_words(q);

put_page:
	put_page(page);
uncharge:
	muxq_uncharge(q->quota, &muxq_user_sources, MUXQ_WORDS_PER_PAGE);
	return err;
}

/**
 * muxq_words_grow() - make room for another page of sources
 * @q: the queue
 *
 * The user is charged for the room rather than for each source, because the
 * page stays when its sources go.
 *
 * Return: how many words there are now, or a negative errno.
 */
int muxq_words_grow(struct muxq_queue *q)
{
	int ret;

	mutex_lock(&q->ctl_mutex);
	ret = muxq_words_add_page(q);
	mutex_unlock(&q->ctl_mutex);
	return ret;
}

/**
 * muxq_words_free() - let go of all ownership words
 * @q: a queue with no sources
 */
void muxq_words_free(struct muxq_queue *q)
{
	lockdep_assert_held(&q->ctl_mutex);
	muxq_uncharge(q->quota, &muxq_user_sources,
		      q->nr_word_pages * MUXQ_WORDS_PER_PAGE);
	while (q->nr_word_pages) {
		WRITE_ONCE(q->nr_word_pages, q->nr_word_pages - 1);
		put_page(xa_erase(&q->word_pages, q->nr_word_pages));
	}
}

/**
 * muxq_word_at() - find an ownership word
 * @q: the queue
 * @index: any number
 *
 * Return: the word, or NULL if there is no such word yet.
 */
u64 *muxq_word_at(struct muxq_queue *q, u32 index)
{
	struct page *page;

	lockdep_assert_held(&q->ctl_mutex);
	if (index >= q->max_sources)
		return NULL;
	page = xa_load(&q->word_pages, index / MUXQ_WORDS_PER_PAGE);
	if (!page)
		return NULL;
	return (u64 *)page_address(page) + index % MUXQ_WORDS_PER_PAGE;
}

/**
 * muxq_mapping_fault() - find a page of the rings or the words
 * @vmf: a fault in a mapping whose private data is the queue
 *
 * Return: 0 or VM_FAULT_SIGBUS.
 */
vm_fault_t muxq_mapping_fault(struct vm_fault *vmf)
{
	struct muxq_queue *q = vmf->vma->vm_private_data;
	pgoff_t ring_pages = q->words_offset >> PAGE_SHIFT;
	struct page *page;

	/* The lock keeps muxq_words_free() away until the page is ours. */
	xa_lock(&q->word_pages);
	if (vmf->pgoff < ring_pages)
		page = vmalloc_to_page((void *)q->shared +
				       (vmf->pgoff << PAGE_SHIFT));
	else
		page = xa_load(&q->word_pages, vmf->pgoff - ring_pages);
	if (page)
		get_page(page);
	xa_unlock(&q->word_pages);

	vmf->page = page;
	return page ? 0 : VM_FAULT_SIGBUS;
}
