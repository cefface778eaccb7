// SPDX-License-Identifier: GPL-2.0-only
/* Creating, mapping and destroying a queue. queue.h has the rules. */
#include <linux/log2.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "control.h"
#include "lifetime.h"
#include "mapping.h"
#include "patience.h"
#include "quota.h"
#include "selector.h"
#include "serve.h"
#include "wait.h"

/* Lanes share twice the shared ring's size between them, but have at least this. */
#define MUXQ_LANE_ENTRIES_MIN 64U

static int muxq_check_setup(const struct muxq_setup *setup)
{
	if (setup->version != MUXQ_ABI_VERSION)
		return -EPROTO;
	if (setup->flags & ~MUXQ_SETUP_ALWAYS ||
	    memchr_inv(setup->reserved, 0, sizeof(setup->reserved)))
		return -EINVAL;
	if (!is_power_of_2(setup->ring_entries) ||
	    setup->ring_entries < MUXQ_RING_ENTRIES_MIN ||
	    setup->ring_entries > MUXQ_RING_ENTRIES_MAX)
		return -EINVAL;
	if (!setup->max_sources || setup->max_sources > MUXQ_SOURCES_MAX ||
	    !setup->max_posts || setup->max_posts > MUXQ_POSTS_MAX)
		return -EINVAL;
	if (setup->patience_ns && (setup->patience_ns < MUXQ_PATIENCE_MIN_NS ||
				   setup->patience_ns > MUXQ_PATIENCE_MAX_NS))
		return -EINVAL;
	return 0;
}

static int muxq_rings_create(struct muxq_queue *q, struct muxq_setup *setup)
{
	u32 size = setup->ring_entries;
	struct muxq_ring layout;
	struct muxq_lane *lane;
	int cpu, err;

	setup->lanes = min(nr_cpu_ids, MUXQ_LANE_MASK);
	setup->lane_entries =
		min_t(u32, size,
		      rounddown_pow_of_two(max(2 * size / setup->lanes,
					       MUXQ_LANE_ENTRIES_MIN)));
	q->stats = alloc_percpu_gfp(struct muxq_stats,
				    GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	q->lanes = kvcalloc(setup->lanes, sizeof(*lane), GFP_KERNEL_ACCOUNT);
	q->lane_of_cpu = alloc_percpu_gfp(struct muxq_lane *,
					  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!q->stats || !q->lanes || !q->lane_of_cpu ||
	    muxq_mapping_create(q, setup))
		return -ENOMEM;
	q->nr_lanes = setup->lanes;
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(q->lane_of_cpu, cpu) =
			&q->lanes[cpu % q->nr_lanes];
	q->awaited = &q->ring;
	muxq_returns_init(&q->returns,
			  (void *)q->shared + setup->returns_offset, size,
			  &q->shared->return_head);

	layout = (struct muxq_ring){
		.ends = q->shared->ends,
		.entries = (void *)q->shared + setup->events_offset,
		.mask = size - 1,
		.queue_id = q->id,
		.stats = q->stats,
		.clock_offset = muxq_clock_offset(),
	};
	/* A thread may remember the count of another queue. */
	q->shared->news = (u64)q->id << 32;
	q->shared->flags = q->flags;
	/* No ticket has this bit. */
	layout.ends->ticket = MUXQ_TICKET_HELD;
	err = muxq_ring_init(&q->ring, &layout);
	muxq_for_each_lane(lane, q) {
		layout.number++;
		layout.ends++;
		layout.entries += layout.mask + 1;
		layout.mask = setup->lane_entries - 1;
		err = err ?: muxq_ring_init(&lane->ring, &layout);
		if (!err)
			muxq_lane_init(q, lane);
	}
	return err;
}

static void muxq_queue_free(struct kref *ref)
{
	struct muxq_queue *q = container_of(ref, struct muxq_queue, ref);
	struct muxq_lane *lane;

	muxq_threaded_cancel(&q->patience.tick, &q->patience.timer);
	muxq_for_each_lane(lane, q)
		muxq_ring_destroy(&lane->ring);
	muxq_ring_destroy(&q->ring);
	kvfree(q->lanes);
	free_percpu(q->lane_of_cpu);
	vfree(q->shared);
	xa_destroy(&q->word_pages);
	free_percpu(q->stats);
	free_percpu(q->selectors);
	put_pid(q->owner);
	mmdrop(q->mm);
	kfree(q);
}

/**
 * muxq_queue_create() - make a queue for the calling process
 * @setup: what to make; the layout of the mapping is filled in
 * @opener: whose limits apply
 *
 * Return: the queue or an error pointer.
 */
struct muxq_queue *muxq_queue_create(struct muxq_setup *setup,
				     const struct cred *opener)
{
	static atomic_t last_id;
	struct muxq_queue *q;
	int err;

	err = muxq_check_setup(setup);
	if (err)
		return ERR_PTR(err);

	q = kzalloc(sizeof(*q), GFP_KERNEL_ACCOUNT);
	if (!q)
		return ERR_PTR(-ENOMEM);
	q->id = atomic_inc_return(&last_id);
	q->max_sources = setup->max_sources;
	q->max_posts = setup->max_posts;
	q->flags = setup->flags & MUXQ_SETUP_ALWAYS ? MUXQ_SHARED_ALWAYS : 0;
	q->mm = current->mm;
	mmgrab(q->mm);
	q->owner = get_pid(task_tgid(current));

	spin_lock_init(&q->lock);
	mutex_init(&q->serve_mutex);
	mutex_init(&q->ctl_mutex);
	INIT_LIST_HEAD(&q->active);
	INIT_LIST_HEAD(&q->backlog);
	xa_init_flags(&q->sources, XA_FLAGS_ACCOUNT);
	xa_init_flags(&q->word_pages, XA_FLAGS_ACCOUNT);
	muxq_patience_init(q, setup->patience_ns ?: NSEC_PER_MSEC);
	init_waitqueue_head(&q->pollers);
	kref_init(&q->ref);

	q->payer = muxq_payer(opener);
	q->quota = muxq_quota_get(q->payer, &muxq_user_queues);
	if (IS_ERR(q->quota)) {
		err = PTR_ERR(q->quota);
		goto put_queue;
	}
	err = muxq_selectors_create(q) ?: muxq_rings_create(q, setup);
	if (err)
		goto put_quota;

	muxq_count(q, MUXQ_STAT_QUEUES, 1);
	return q;

put_quota:
	muxq_quota_put(q->quota, &muxq_user_queues);
put_queue:
	muxq_queue_put(q);
	return ERR_PTR(err);
}

/* Drops every source, posted event and ownership word. The queue stays valid. */
static void muxq_queue_clear(struct muxq_queue *q)
{
	struct muxq_extension *extension = muxq_extension_of(q);
	struct muxq_source *src;
	unsigned long index;

	muxq_stop(q);
	/* A tick uses the extension, and takes references to the queue. */
	muxq_threaded_cancel(&q->patience.tick, &q->patience.timer);
	if (extension)
		extension->ops->clear(extension);

	mutex_lock(&q->ctl_mutex);
	xa_for_each(&q->sources, index, src) {
		muxq_source_destroy(src);
		cond_resched();
	}
	muxq_drop_posts(q);
	muxq_words_free(q);
	mutex_unlock(&q->ctl_mutex);
}

/* What a queue keeps until its file is closed. */
static u32 muxq_queue_remains(const struct muxq_queue *q)
{
	return sizeof(*q) + q->words_offset +
	       q->nr_lanes * sizeof(struct muxq_lane) +
	       num_possible_cpus() * (sizeof(struct muxq_selector) +
				      sizeof(struct muxq_stats));
}

static void muxq_vma_open(struct vm_area_struct *vma)
{
	struct muxq_queue *q = vma->vm_private_data;

	atomic_inc(&q->nr_vmas);
}

/*
 * A forked child may hold the file long after the owner has closed the queue, died or
 * called exec. It does not inherit the mapping, so go by that. The child still keeps the
 * rings. They count as memory from here on, and leave room for another queue.
 */
static void muxq_vma_close(struct vm_area_struct *vma)
{
	struct muxq_queue *q = vma->vm_private_data;
	u32 remains = muxq_queue_remains(q);

	if (!atomic_dec_and_test(&q->nr_vmas))
		return;
	muxq_queue_clear(q);

	mutex_lock(&q->ctl_mutex);
	if (!q->retired && muxq_spare(q->quota, &muxq_user_memory) >= remains &&
	    muxq_charge(q->quota, &muxq_user_memory, remains)) {
		q->retired = true;
		muxq_uncharge(q->quota, &muxq_user_queues, 1);
	}
	mutex_unlock(&q->ctl_mutex);
}

static const struct vm_operations_struct muxq_vm_ops = {
	.open = muxq_vma_open,
	.close = muxq_vma_close,
	.fault = muxq_mapping_fault,
};

/**
 * muxq_queue_mmap() - map all of a queue's shared memory
 * @q: the queue
 * @vma: the new mapping, at offset 0
 *
 * Return: 0 or -EINVAL.
 */
int muxq_queue_mmap(struct muxq_queue *q, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) ||
	    vma->vm_end - vma->vm_start != muxq_mapping_size(q))
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &muxq_vm_ops;
	vma->vm_private_data = q;
	muxq_vma_open(vma);
	return 0;
}

/**
 * muxq_queue_close() - undo muxq_queue_create()
 * @q: a queue that no file or mapping leads to
 */
void muxq_queue_close(struct muxq_queue *q)
{
	muxq_queue_clear(q);
	if (q->extension)
		q->extension->ops->close(q->extension);
	else
		muxq_queue_finish(q);
}

/**
 * muxq_queue_finish() - the rest of muxq_queue_close()
 * @q: a queue whose extension, if it had one, has gone
 */
void muxq_queue_finish(struct muxq_queue *q)
{
	muxq_queue_harvest(q);
	muxq_count(q, MUXQ_STAT_QUEUES, -1);
	if (q->retired)
		muxq_uncharge(q->quota, &muxq_user_memory,
			      muxq_queue_remains(q));
	else
		muxq_uncharge(q->quota, &muxq_user_queues, 1);
	muxq_quota_drop(q->quota);
	muxq_queue_put(q);
}

/**
 * muxq_queue_put() - drop a reference, in process context
 * @q: the queue
 */
void muxq_queue_put(struct muxq_queue *q)
{
	kref_put(&q->ref, muxq_queue_free);
}
