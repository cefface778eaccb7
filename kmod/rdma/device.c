// SPDX-License-Identifier: GPL-2.0-only
/* /dev/muxq_rdma, and loading and unloading. rdma.h explains the module. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "cm.h"
#include "grant.h"
#include "lender.h"
#include "receive.h"
#include "stream.h"

static const struct file_operations muxq_rdma_fops;

static int muxq_ioctl_accept(struct muxq_endpoint *listener, void __user *argp)
{
	int err, fd = get_unused_fd_flags(O_CLOEXEC);
	struct muxq_endpoint *endpoint;
	struct file *file;

	if (fd < 0)
		return fd;
	endpoint = muxq_endpoint_accept(listener);
	err = PTR_ERR_OR_ZERO(endpoint);
	if (err)
		goto put_fd;

	err = -EFAULT;
	if (copy_to_user(argp, &endpoint->address, sizeof(endpoint->address)))
		goto destroy;
	file = anon_inode_getfile("[muxq_rdma]", &muxq_rdma_fops, endpoint,
				  O_RDWR);
	err = PTR_ERR_OR_ZERO(file);
	if (err)
		goto destroy;
	fd_install(fd, file);
	return fd;

destroy:
	muxq_endpoint_destroy(endpoint);
put_fd:
	put_unused_fd(fd);
	return err;
}

static long muxq_rdma_ioctl(struct file *file, unsigned int cmd,
			    unsigned long arg)
{
	struct muxq_endpoint *endpoint = file->private_data;
	void __user *argp = (void __user *)arg;
	struct sockaddr_storage address;
	int err;

	BUILD_BUG_ON(sizeof(address) != sizeof(struct muxq_address));
	if (cmd == MUXQ_IOC_RDMA_ACCEPT)
		return muxq_ioctl_accept(endpoint, argp);
	if (cmd != MUXQ_IOC_RDMA_LISTEN && cmd != MUXQ_IOC_RDMA_RESOLVE)
		return -ENOTTY;

	if (copy_from_user(&address, argp, sizeof(address)))
		return -EFAULT;
	if (address.ss_family != AF_INET && address.ss_family != AF_INET6)
		return -EAFNOSUPPORT;
	if (cmd == MUXQ_IOC_RDMA_RESOLVE)
		return muxq_endpoint_resolve(endpoint, &address);

	err = muxq_endpoint_listen(endpoint, &address);
	if (!err && copy_to_user(argp, &address, sizeof(address)))
		err = -EFAULT;
	return err;
}

/* Only a listener offers a wait queue, so only it can be a source. */
static __poll_t muxq_rdma_poll(struct file *file, poll_table *table)
{
	struct muxq_endpoint *endpoint = file->private_data;

	if (READ_ONCE(endpoint->role) != MUXQ_ROLE_LISTENER)
		return EPOLLERR;
	poll_wait(file, &endpoint->wait, table);
	return (READ_ONCE(endpoint->nr_requests) ? EPOLLIN | EPOLLRDNORM : 0) |
	       (READ_ONCE(endpoint->error) ? EPOLLERR : 0);
}

static int muxq_rdma_open(struct inode *inode, struct file *file)
{
	file->private_data = muxq_endpoint_create(muxq_payer(file->f_cred));
	return PTR_ERR_OR_ZERO(file->private_data) ?:
		       nonseekable_open(inode, file);
}

static int muxq_rdma_release(struct inode *inode, struct file *file)
{
	muxq_endpoint_destroy(file->private_data);
	return 0;
}

static const struct file_operations muxq_rdma_fops = {
	.owner = THIS_MODULE,
	.open = muxq_rdma_open,
	.unlocked_ioctl = muxq_rdma_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = muxq_rdma_poll,
	.release = muxq_rdma_release,
};

static const struct muxq_transport muxq_rdma_transport = {
	.fops = &muxq_rdma_fops,
	.attach = muxq_stream_attach,
	.get_file = muxq_stream_file,
	.start = muxq_stream_connect,
	.grant = muxq_grant_create,
	.revoke = muxq_grant_revoke,
};

static struct miscdevice muxq_rdma_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "muxq_rdma",
	.fops = &muxq_rdma_fops,
	.groups = muxq_pool_groups,
	.mode = 0660,
};

static int __init muxq_rdma_init(void)
{
	int err;

	muxq_slow_work = alloc_workqueue("muxq_rdma", WQ_UNBOUND, 0);
	if (!muxq_slow_work)
		return -ENOMEM;
	err = muxq_buffers_init();
	if (err)
		goto destroy_workqueue;
	err = muxq_transport_register(&muxq_rdma_transport);
	if (err)
		goto destroy_buffers;
	muxq_own_device = &muxq_rdma_device;
	err = misc_register(&muxq_rdma_device);
	if (err)
		goto unregister;
	return 0;

unregister:
	muxq_transport_unregister();
destroy_buffers:
	kmem_cache_destroy(muxq_buffers);
destroy_workqueue:
	destroy_workqueue(muxq_slow_work);
	return err;
}

static void __exit muxq_rdma_exit(void)
{
	misc_deregister(&muxq_rdma_device);
	muxq_transport_unregister();
	destroy_workqueue(muxq_slow_work);
	kmem_cache_destroy(muxq_buffers);
	/* A detach that dropped the last file may still be on its way out. */
	synchronize_rcu_tasks();
}

module_init(muxq_rdma_init);
module_exit(muxq_rdma_exit);

/* access.c opens their nodes. */
MODULE_SOFTDEP("pre: ib_uverbs rdma_ucm");
MODULE_DESCRIPTION("RDMA connections for muxq's engine");
MODULE_LICENSE("GPL");
