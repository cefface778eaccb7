/* SPDX-License-Identifier: GPL-2.0-only */
/* The module is written for the newest kernel. Older ones catch up here. */
#ifndef _MUXQ_COMPAT_H
#define _MUXQ_COMPAT_H

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/skbuff.h>
#include <linux/socket.h>
#include <linux/workqueue.h>

#include "muxq_probes.h"

#ifndef CONFIG_64BIT
#error "muxq needs a 64-bit kernel"
#endif

#ifndef MUXQ_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef MUXQ_HAVE_GET_FILE_ACTIVE
/* These kernels free a file after a grace period, and never reuse it before. */
static inline struct file *get_file_active(struct file **f)
{
	struct file *file;

	rcu_read_lock();
	file = READ_ONCE(*f);
	if (file && !get_file_rcu(file))
		file = NULL;
	rcu_read_unlock();
	return file;
}
#endif

/* Returns false, and drops nothing, if the caller has the only reference. */
static __always_inline bool muxq_fput_unless_last(struct file *file)
{
#ifdef FILE_REF_ONEREF
	return atomic_long_add_unless(&file->f_ref.refcnt, -1, FILE_REF_ONEREF);
#else
	return atomic_long_add_unless(&file->f_count, -1, 1);
#endif
}

#ifndef MUXQ_HAVE_UBUF_INFO_OPS
struct ubuf_info_ops {
	void (*complete)(struct sk_buff *skb, struct ubuf_info *ubuf,
			 bool success);
};
#endif

static inline void muxq_ubuf_set_ops(struct ubuf_info *ubuf,
				     const struct ubuf_info_ops *ops)
{
#ifdef MUXQ_HAVE_UBUF_INFO_OPS
	ubuf->ops = ops;
#else
	ubuf->callback = ops->complete;
#endif
}

#ifndef MUXQ_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#ifndef MUXQ_HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef MUXQ_HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

/* The time slice that a task has asked for, or 0. */
static inline u64 muxq_custom_slice(const struct task_struct *task)
{
#ifdef MUXQ_HAVE_CUSTOM_SLICE
	return task->se.custom_slice ? task->se.slice : 0;
#else
	return 0;
#endif
}

/*
 * The same as has_capability_noaudit(), which newer kernels declare but do not
 * export. A probe cannot see that, so this serves on all. Process context only.
 */
static inline bool muxq_task_capable(struct task_struct *task, int cap)
{
	const struct cred *cred = get_task_cred(task);
	const struct cred *own = override_creds(cred);
	bool allowed = ns_capable_noaudit(&init_user_ns, cap);

	revert_creds(own);
	put_cred(cred);
	return allowed;
}

static inline bool muxq_same_cgroups(struct task_struct *a,
				     struct task_struct *b)
{
#ifdef CONFIG_CGROUPS
	return rcu_access_pointer(a->cgroups) == rcu_access_pointer(b->cgroups);
#else
	return true;
#endif
}

#endif /* _MUXQ_COMPAT_H */
