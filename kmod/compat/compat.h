/* SPDX-License-Identifier: GPL-2.0-only */
/* The module is written for the newest kernel. Older ones catch up here. */
#ifndef _MUXQ_COMPAT_H
#define _MUXQ_COMPAT_H

#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/skbuff.h>
#include <linux/socket.h>
#include <linux/workqueue.h>

#include "muxq_probes.h"

#ifndef CONFIG_64BIT
#error "muxq needs a 64-bit kernel"
#endif

#if !defined(CONFIG_CGROUPS) || !defined(CONFIG_FSNOTIFY) || \
	!defined(CONFIG_SMP)
#error "muxq needs CONFIG_CGROUPS, CONFIG_FSNOTIFY and CONFIG_SMP"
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

/* Before this macro came, every new worker was started. */
#ifndef kthread_run_worker
#define kthread_run_worker kthread_create_worker
#endif

/* Before this macro came, a kernel thread always had the root of process 1. */
#ifndef scoped_with_init_fs
#define scoped_with_init_fs()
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

#ifndef MUXQ_HAVE_VFS_PATH_LOOKUP
/* These kernels export it, but declare it in no public header. */
int vfs_path_lookup(struct dentry *dentry, struct vfsmount *mnt,
		    const char *name, unsigned int flags, struct path *path);
#endif

/* Returns a task's cpuset with a reference held, or NULL if the kernel has none. */
static inline struct cgroup_subsys_state *
muxq_get_cpuset(struct task_struct *task)
{
#ifdef CONFIG_CPUSETS
	return task_get_css(task, cpuset_cgrp_id);
#else
	return NULL;
#endif
}

/* Whether a task is under cpu.max, cpu.weight or a cpuset. Under RCU. */
static inline bool muxq_has_cpu_limits(struct task_struct *task)
{
	bool limited = false;

#ifdef CONFIG_CGROUP_SCHED
	limited |= !!task_css(task, cpu_cgrp_id)->parent;
#endif
#ifdef CONFIG_CPUSETS
	limited |= !!task_css(task, cpuset_cgrp_id)->parent;
#endif
	return limited;
}

#endif /* _MUXQ_COMPAT_H */
