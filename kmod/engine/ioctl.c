// SPDX-License-Identifier: GPL-2.0-only
/* The engine's ioctls and its mapping. */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "core/mapping.h"
#include "host.h"
#include "ioctl.h"
#include "logic/attach.h"
#include "logic/machine.h"
#include "logic/pool.h"
#include "pin.h"
#include "thread.h"
#include "transport.h"

static bool muxq_host_matches(const struct muxq_host *host,
			      const struct muxq_engine_setup *setup)
{
	const struct muxq_machine *machine = &host->machine;

	return setup->engines == machine->nr_engines &&
	       setup->buffers == machine->pool.nr_buffers &&
	       setup->buffer_size == muxq_buffer_size(&machine->pool) &&
	       setup->spin_ns == machine->engines[0]->thread.spin_ns &&
	       setup->max_waiting == host->max_waiting;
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
	struct file *stream = NULL;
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
	err = muxq_conn_attach(&host->machine, &args);
	if (!err)
		stream = muxq_stream_get_file(engine, args.source);
	muxq_engine_unlock(engine);
	if (stream)
		muxq_stream_start(stream);
	return err;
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
	if (revoke)
		return muxq_stream_revoke(engine, &grant);
	err = muxq_stream_grant(engine, &grant);
	if (!err && copy_to_user(argp, &grant, sizeof(grant)))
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

static long muxq_host_ioctl(struct muxq_host *host, unsigned int cmd,
			    unsigned long arg)
{
	struct muxq_machine *machine = &host->machine;
	void __user *argp = (void __user *)arg;

	switch (cmd) {
	case MUXQ_IOC_ENGINE_SETUP:
		return muxq_ioctl_setup(host->queue, host, argp);
	case MUXQ_IOC_FLUSH:
		return muxq_ioctl_engine(machine, arg, muxq_engine_flush);
	case MUXQ_IOC_DONATE:
		return muxq_ioctl_engine(machine, arg, muxq_engine_donate);
	case MUXQ_IOC_ATTACH:
		return muxq_ioctl_attach(host, argp);
	case MUXQ_IOC_REGISTER:
		return muxq_region_register(machine, argp);
	case MUXQ_IOC_UNREGISTER:
		return muxq_machine_unregister(machine, arg);
	case MUXQ_IOC_GRANT:
	case MUXQ_IOC_REVOKE:
		return muxq_ioctl_grant(host, argp, cmd == MUXQ_IOC_REVOKE);
	default:
		return -ENOTTY;
	}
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
	long ret;

	if (_IOC_NR(cmd) < _IOC_NR(MUXQ_IOC_ENGINE_SETUP) ||
	    _IOC_NR(cmd) > _IOC_NR(MUXQ_IOC_REVOKE))
		return -ENOTTY;
	if (!extension)
		return cmd == MUXQ_IOC_ENGINE_SETUP ?
			       muxq_ioctl_setup(q, NULL, (void __user *)arg) :
			       -ENXIO;
	if (!muxq_host_enter(muxq_host(extension)))
		return -ESHUTDOWN;
	ret = muxq_host_ioctl(muxq_host(extension), cmd, arg);
	muxq_host_leave(muxq_host(extension));
	return ret;
}

static void muxq_engine_vma_open(struct vm_area_struct *vma)
{
	struct muxq_host *host = vma->vm_private_data;

	refcount_inc(&host->users);
}

static void muxq_engine_vma_close(struct vm_area_struct *vma)
{
	muxq_host_leave(vma->vm_private_data);
}

static vm_fault_t muxq_engine_fault(struct vm_fault *vmf)
{
	const struct muxq_host *host = vmf->vma->vm_private_data;
	const struct muxq_region *mapping = &host->machine.regions.mapping;
	u64 offset = ((u64)vmf->pgoff << PAGE_SHIFT) - MUXQ_ENGINE_MAP_OFFSET;

	if (offset >= mapping->length)
		return VM_FAULT_SIGBUS;
	vmf->page = vmalloc_to_page(mapping->base + offset);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct muxq_engine_vm_ops = {
	.open = muxq_engine_vma_open,
	.close = muxq_engine_vma_close,
	.fault = muxq_engine_fault,
};

/**
 * muxq_engine_mmap() - map the instruction rings and the pool
 * @q: the caller's queue
 * @vma: the new mapping, which is a user of the machine
 *
 * Return: 0, -EINVAL or -ESHUTDOWN.
 */
int muxq_engine_mmap(struct muxq_queue *q, struct vm_area_struct *vma)
{
	struct muxq_extension *extension = muxq_extension_of(q);
	struct muxq_host *host;

	if (!extension)
		return -EINVAL;
	host = muxq_host(extension);
	if (!(vma->vm_flags & VM_SHARED) ||
	    vma->vm_pgoff != MUXQ_ENGINE_MAP_OFFSET >> PAGE_SHIFT ||
	    vma->vm_end - vma->vm_start != host->machine.regions.mapping.length)
		return -EINVAL;
	if (!muxq_host_enter(host))
		return -ESHUTDOWN;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &muxq_engine_vm_ops;
	vma->vm_private_data = host;
	return 0;
}
