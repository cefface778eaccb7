// SPDX-License-Identifier: GPL-2.0-only
/* The engine's ioctls and mapping, and the start and the end of a machine. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "core/mapping.h"
#include "core/quota.h"
#include "module.h"
#include "transport.h"

/* A teardown can wait for a socket's lock for as long as its user likes. */
static struct workqueue_struct *muxq_teardowns;

bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes)
{
	return muxq_charge(muxq_host_of(machine)->queue->quota,
			   MUXQ_RESOURCE_MEMORY, bytes);
}
EXPORT_SYMBOL_GPL(muxq_machine_charge);

void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes)
{
	muxq_uncharge(muxq_host_of(machine)->queue->quota, MUXQ_RESOURCE_MEMORY,
		      bytes);
}
EXPORT_SYMBOL_GPL(muxq_machine_uncharge);

static void muxq_host_teardown(struct work_struct *work)
{
	struct muxq_host *host = container_of(work, struct muxq_host, teardown);

	muxq_machine_clear(&host->machine);
}

static void muxq_host_clear(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	WRITE_ONCE(host->dead, true);
	queue_work(muxq_teardowns, &host->teardown);
}

static void muxq_host_destroy(struct muxq_host *host)
{
	struct muxq_machine *machine = &host->machine;

	cancel_work_sync(&host->teardown);
	muxq_machine_clear(machine);
	muxq_machine_destroy(machine);
	muxq_machine_uncharge(machine, machine->mapping.length);
	vfree(machine->mapping.base);
	kvfree(host);
}

static void muxq_host_finish(struct muxq_host *host)
{
	struct muxq_queue *q = host->queue;

	muxq_host_destroy(host);
	muxq_queue_finish(q);
}

static void muxq_host_closing(struct work_struct *work)
{
	muxq_host_finish(container_of(work, struct muxq_host, closing));
	/* An unload waits in destroy_workqueue() for this to return. */
	module_put(THIS_MODULE);
}

/* Only the owner waits for a teardown: the last close may be a watcher's. */
static void muxq_host_close(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	if (task_tgid(current) == host->queue->owner) {
		muxq_host_finish(host);
		return;
	}
	__module_get(THIS_MODULE);
	queue_work(muxq_teardowns, &host->closing);
}

static const struct muxq_extension_ops muxq_host_ops = {
	.run = muxq_engines_run,
	.describe = muxq_engines_describe,
	.stop = muxq_engines_stop,
	.clear = muxq_host_clear,
	.close = muxq_host_close,
};

static struct muxq_host *muxq_host_create(struct muxq_queue *q,
					  const struct muxq_engine_setup *setup)
{
	struct muxq_host *host = kvzalloc(sizeof(*host), MUXQ_GFP);
	void *mapping;
	int err;

	if (!host)
		return ERR_PTR(-ENOMEM);
	host->extension.ops = &muxq_host_ops;
	host->extension.notice = MUXQ_REPORT_REFUSED << MUXQ_REPORT_SHIFT;
	host->queue = q;
	host->spin_ns = setup->spin_ns;
	INIT_WORK(&host->teardown, muxq_host_teardown);
	INIT_WORK(&host->closing, muxq_host_closing);

	err = -EDQUOT;
	if (!muxq_machine_charge(&host->machine, setup->map_size))
		goto free_host;
	err = -ENOMEM;
	mapping = __vmalloc(setup->map_size, MUXQ_GFP | __GFP_ZERO);
	if (!mapping)
		goto uncharge;
	err = muxq_machine_init(&host->machine, mapping, setup, q->max_sources);
	if (!err)
		return host;

	muxq_machine_destroy(&host->machine);
	vfree(mapping);
uncharge:
	muxq_machine_uncharge(&host->machine, setup->map_size);
free_host:
	kvfree(host);
	return ERR_PTR(err);
}

static bool muxq_host_matches(const struct muxq_host *host,
			      const struct muxq_engine_setup *setup)
{
	const struct muxq_machine *machine = &host->machine;

	return setup->engines == machine->nr_engines &&
	       setup->buffers == machine->pool.nr_buffers &&
	       setup->buffer_size == muxq_buffer_size(&machine->pool) &&
	       setup->spin_ns == host->spin_ns;
}

static int muxq_ioctl_setup(struct muxq_queue *q, struct muxq_host *host,
			    void __user *argp)
{
	struct muxq_engine_setup setup;
	int err;

	if (copy_from_user(&setup, argp, sizeof(setup)))
		return -EFAULT;
	if (memchr_inv(setup.reserved, 0, sizeof(setup.reserved)))
		return -EINVAL;
	err = muxq_machine_layout(&setup);
	if (err)
		return err;
	if (host && !muxq_host_matches(host, &setup))
		return -EBUSY;
	if (host)
		return copy_to_user(argp, &setup, sizeof(setup)) ? -EFAULT : 0;

	host = muxq_host_create(q, &setup);
	if (IS_ERR(host))
		return PTR_ERR(host);

	if (copy_to_user(argp, &setup, sizeof(setup)))
		err = -EFAULT;
	else
		err = muxq_extend(q, &host->extension);
	if (err)
		muxq_host_destroy(host);
	return err;
}

static int muxq_ioctl_attach(struct muxq_host *host, void __user *argp)
{
	struct muxq_engine *engine;
	struct muxq_attach args;
	u32 index;
	int err;

	if (copy_from_user(&args, argp, sizeof(args)))
		return -EFAULT;
	/* The user has been charged for each word. */
	index = lower_32_bits(args.source);
	if (index >= muxq_nr_words(host->queue) ||
	    memchr_inv(args.reserved, 0, sizeof(args.reserved)))
		return -EINVAL;

	engine = muxq_engine_of(&host->machine, args.source);
	muxq_engine_lock(engine);
	err = READ_ONCE(host->dead) ? -ESHUTDOWN :
				      muxq_conn_attach(&host->machine, &args);
	muxq_engine_unlock(engine);
	return err;
}

static int muxq_ioctl_register(struct muxq_host *host, void __user *argp)
{
	struct muxq_memory memory;

	if (copy_from_user(&memory, argp, sizeof(memory)))
		return -EFAULT;
	return muxq_region_register(&host->machine, &memory);
}

static int muxq_ioctl_grant(struct muxq_host *host, void __user *argp,
			    bool revoke)
{
	struct muxq_engine *engine;
	struct muxq_grant grant;
	int err;

	if (copy_from_user(&grant, argp, sizeof(grant)))
		return -EFAULT;
	if (grant.reserved)
		return -EINVAL;

	engine = muxq_engine_of(&host->machine, grant.source);
	muxq_engine_lock(engine);
	if (READ_ONCE(host->dead))
		err = -ESHUTDOWN;
	else if (revoke)
		err = muxq_stream_revoke(engine, &grant);
	else
		err = muxq_stream_grant(engine, &grant);
	muxq_engine_unlock(engine);

	if (!err && !revoke && copy_to_user(argp, &grant, sizeof(grant)))
		err = -EFAULT;
	return err;
}

static int muxq_ioctl_engine(struct muxq_machine *machine, unsigned long number,
			     int (*op)(struct muxq_engine *engine))
{
	if (number >= machine->nr_engines)
		return -EINVAL;
	return op(machine->engines[array_index_nospec(number,
						      machine->nr_engines)]);
}

/**
 * muxq_engine_ioctl() - the ioctls of muxq_engine_abi.h
 * @q: the caller's queue
 * @cmd: any number
 * @arg: its argument
 *
 * Return: its result, or -ENOTTY.
 */
long muxq_engine_ioctl(struct muxq_queue *q, unsigned int cmd,
		       unsigned long arg)
{
	struct muxq_extension *extension = muxq_extension_of(q);
	struct muxq_host *host = extension ? muxq_host(extension) : NULL;
	void __user *argp = (void __user *)arg;

	switch (cmd) {
	case MUXQ_IOC_ENGINE_SETUP:
		return muxq_ioctl_setup(q, host, argp);
	case MUXQ_IOC_FLUSH:
		return host ? muxq_ioctl_engine(&host->machine, arg,
						muxq_engine_flush) :
			      -ENXIO;
	case MUXQ_IOC_DONATE:
		return host ? muxq_ioctl_engine(&host->machine, arg,
						muxq_engine_donate) :
			      -ENXIO;
	case MUXQ_IOC_ATTACH:
		return host ? muxq_ioctl_attach(host, argp) : -ENXIO;
	case MUXQ_IOC_REGISTER:
		return host ? muxq_ioctl_register(host, argp) : -ENXIO;
	case MUXQ_IOC_UNREGISTER:
		return host ? muxq_region_remove(&host->machine, arg) : -ENXIO;
	case MUXQ_IOC_GRANT:
	case MUXQ_IOC_REVOKE:
		return host ? muxq_ioctl_grant(host, argp,
					       cmd == MUXQ_IOC_REVOKE) :
			      -ENXIO;
	default:
		return -ENOTTY;
	}
}

static vm_fault_t muxq_engine_fault(struct vm_fault *vmf)
{
	const struct muxq_region *mapping = vmf->vma->vm_private_data;
	u64 offset = ((u64)vmf->pgoff << PAGE_SHIFT) - MUXQ_ENGINE_MAP_OFFSET;

	if (offset >= mapping->length)
		return VM_FAULT_SIGBUS;
	vmf->page = vmalloc_to_page(mapping->base + offset);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct muxq_engine_vm_ops = {
	.fault = muxq_engine_fault,
};

/**
 * muxq_engine_mmap() - map the instruction rings and the pool
 * @q: the caller's queue
 * @vma: the new mapping
 *
 * Return: 0 or -EINVAL.
 */
int muxq_engine_mmap(struct muxq_queue *q, struct vm_area_struct *vma)
{
	struct muxq_extension *extension = muxq_extension_of(q);
	struct muxq_region *mapping;

	if (!extension)
		return -EINVAL;
	mapping = &muxq_host(extension)->machine.mapping;
	if (!(vma->vm_flags & VM_SHARED) ||
	    vma->vm_pgoff != MUXQ_ENGINE_MAP_OFFSET >> PAGE_SHIFT ||
	    vma->vm_end - vma->vm_start != mapping->length)
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &muxq_engine_vm_ops;
	vma->vm_private_data = mapping;
	return 0;
}

/**
 * muxq_engine_module_init() - make what all machines share
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_engine_module_init(void)
{
	muxq_teardowns = alloc_workqueue("muxq", WQ_UNBOUND, 0);
	return muxq_teardowns ? 0 : -ENOMEM;
}

/**
 * muxq_engine_module_exit() - undo muxq_engine_module_init()
 */
void muxq_engine_module_exit(void)
{
	destroy_workqueue(muxq_teardowns);
	/* A zero-copy completion may still be on its way out of this code. */
	synchronize_rcu_tasks();
}
