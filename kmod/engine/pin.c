// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory of the process. What it registers is pinned, charged to
 * RLIMIT_MEMLOCK, and mapped in one piece. The rest can only be copied.
 */
#include <linux/cred.h>
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "pin.h"

/* Between two chances for the scheduler. */
#define MUXQ_PIN_BATCH 4096UL

struct muxq_pinned {
	struct muxq_region region;
	struct mm_struct *mm;
	const struct cred *payer; /* NULL if it has CAP_IPC_LOCK */
	unsigned long nr_pages, nr_pinned;
	struct page **pages;
	void *mapped;
};

/* As for io_uring, the limit holds for all of a user's processes together. */
static int muxq_charge_pages(struct muxq_pinned *pinned)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;

	pinned->mm = current->mm;
	mmgrab(pinned->mm);
	atomic64_add(pinned->nr_pages, &pinned->mm->pinned_vm);
	if (capable(CAP_IPC_LOCK))
		return 0;

	pinned->payer = get_current_cred();
	if ((unsigned long)atomic_long_add_return(
		    pinned->nr_pages, &pinned->payer->user->locked_vm) > limit)
		return -EDQUOT;
	return 0;
}

/* A file system is not ready for writes that come long after the fault. */
static bool muxq_page_is_memory(struct page *page)
{
	struct folio *folio = page_folio(page);

	return folio_test_anon(folio) || folio_test_swapbacked(folio) ||
	       folio_test_hugetlb(folio);
}

static int muxq_pin_pages(struct muxq_pinned *pinned, unsigned long start)
{
	pinned->pages =
		kvcalloc(pinned->nr_pages, sizeof(*pinned->pages), MUXQ_GFP);
	if (!pinned->pages)
		return -ENOMEM;
	while (pinned->nr_pinned < pinned->nr_pages) {
		struct page **pages = pinned->pages + pinned->nr_pinned;
		int count = pin_user_pages_fast(
			start + (pinned->nr_pinned << PAGE_SHIFT),
			min(pinned->nr_pages - pinned->nr_pinned,
			    MUXQ_PIN_BATCH),
			FOLL_WRITE | FOLL_LONGTERM, pages);

		if (count <= 0)
			return count ?: -EFAULT;
		pinned->nr_pinned += count;
		while (count--)
			if (!muxq_page_is_memory(pages[count]))
				return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	pinned->mapped =
		vmap(pinned->pages, pinned->nr_pages, VM_MAP, PAGE_KERNEL);
	return pinned->mapped ? 0 : -ENOMEM;
}

void muxq_region_free(struct muxq_region *region)
{
	struct muxq_pinned *pinned =
		container_of(region, struct muxq_pinned, region);

	vunmap(pinned->mapped);
	while (pinned->nr_pinned) {
		unsigned long count = min(pinned->nr_pinned, MUXQ_PIN_BATCH);

		pinned->nr_pinned -= count;
		unpin_user_pages_dirty_lock(pinned->pages + pinned->nr_pinned,
					    count, true);
		cond_resched();
	}
	kvfree(pinned->pages);
	atomic64_sub(pinned->nr_pages, &pinned->mm->pinned_vm);
	mmdrop(pinned->mm);
	if (pinned->payer) {
		atomic_long_sub(pinned->nr_pages,
				&pinned->payer->user->locked_vm);
		put_cred(pinned->payer);
	}
	kfree(pinned);
}

/**
 * muxq_region_register() - MUXQ_IOC_REGISTER
 * @machine: the caller's machine, with no lock held
 * @argp: the user's arguments
 *
 * Return: the region's number or a negative errno.
 */
int muxq_region_register(struct muxq_machine *machine, void __user *argp)
{
	struct muxq_pinned *pinned;
	struct muxq_memory memory;
	unsigned long start;
	int err;

	if (copy_from_user(&memory, argp, sizeof(memory)))
		return -EFAULT;
	start = memory.address;
	if (!memory.length || memory.length > MUXQ_REGION_SIZE_MAX)
		return -EINVAL;
	if (start + memory.length < start)
		return -EFAULT;

	pinned = kzalloc(sizeof(*pinned), MUXQ_GFP);
	if (!pinned)
		return -ENOMEM;
	pinned->region.length = memory.length;
	pinned->nr_pages = PFN_UP(offset_in_page(start) + memory.length);

	err = muxq_charge_pages(pinned) ?:
		      muxq_pin_pages(pinned, start & PAGE_MASK);
	if (err) {
		muxq_region_free(&pinned->region);
		return err;
	}
	pinned->region.base = pinned->mapped + offset_in_page(start);
	return muxq_region_insert(&machine->regions, &pinned->region);
}

int muxq_copy_from_process(void *to, u64 address, u32 length)
{
	return copy_from_user(to, u64_to_user_ptr(address), length) ? -EFAULT :
								      0;
}
