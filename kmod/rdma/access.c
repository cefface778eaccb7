// SPDX-License-Identifier: GPL-2.0-only
/* Who may use a device, and how much of it. */
#include <linux/cdev.h>
#include <linux/cgroup_rdma.h>
#include <linux/file.h>
#include <linux/miscdevice.h>

#include "access.h"
#include "rdma.h"

/* As many as ib_uverbs has minor numbers. */
#define MUXQ_UVERBS_MAX 8192
/* Each stays open until the caller leaves the kernel, and the caller can make any number. */
#define MUXQ_WRONG_NODES_MAX 64

/* As one context of libibverbs, it serves all that a process does on a device. */
struct muxq_hca_handle {
	struct list_head link;
	struct pid *process;
	struct ib_device *device;
	struct rdma_cgroup *cgroup;
	unsigned int channels;
};

struct muxq_node_scan {
	struct dir_context ctx;
	unsigned int names;
	unsigned int end; /* above the number of every uverbs node */
};

static DEFINE_MUTEX(muxq_handles_mutex);
static LIST_HEAD(muxq_handles);

/* Ours. It shows the class and the type that the nodes' devices must have. */
const struct miscdevice *muxq_own_device;

/*
 * Only a real open meets every rule: the mode, ACLs, the mount, the device cgroup,
 * security modules and the device's network namespace. The path may lead anywhere
 * that the caller likes, so hold no lock, and check what has been opened.
 */
static struct file *muxq_open_node(const char *path)
{
	struct file *file = filp_open(path, O_RDWR | O_NONBLOCK | O_NOCTTY, 0);

	if (IS_ERR(file))
		return PTR_ERR(file) == -ENOMEM || PTR_ERR(file) == -ENFILE ?
			       file :
			       ERR_PTR(-EACCES);
	return file;
}

/**
 * muxq_access_cm() - check that the caller could use librdmacm
 *
 * Return: 0, -EACCES, -ENFILE or -ENOMEM.
 */
int muxq_access_cm(void)
{
	struct file *file = muxq_open_node("/dev/infiniband/rdma_cm");
	struct device *cm = NULL;
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (S_ISCHR(file_inode(file)->i_mode))
		cm = class_find_device_by_devt(
			muxq_own_device->this_device->class,
			file_inode(file)->i_rdev);
	err = cm && !strcmp(dev_name(cm), "rdma_cm") ? 0 : -EACCES;
	put_device(cm);
	fput(file);
	return err;
}

/* Returns the device of ib_uverbs that a character device is, or NULL. */
static struct device *muxq_uverbs_of(struct file *file)
{
	const struct device *any = muxq_own_device->this_device;
	struct inode *inode = file_inode(file);
	struct cdev *cdev = S_ISCHR(inode->i_mode) ? inode->i_cdev : NULL;
	struct kobject *parent = cdev ? cdev->kobj.parent : NULL;
	struct device *dev;

	if (!parent || parent->ktype != any->kobj.ktype)
		return NULL;
	dev = kobj_to_dev(parent);
	if (!dev->class || strcmp(dev->class->name, "infiniband_verbs"))
		return NULL;
	return dev;
}

/* ib_uverbs tells which adapter a node is for only by its attribute "ibdev". */
static bool muxq_uverbs_serves(struct device *uverbs, const char *name,
			       char *page)
{
	struct attribute **attr;

	for (attr = uverbs->groups[0]->attrs; *attr; attr++) {
		struct device_attribute *ibdev =
			container_of(*attr, struct device_attribute, attr);

		if (!strcmp((*attr)->name, "ibdev"))
			return ibdev->show &&
			       ibdev->show(uverbs, ibdev, page) > 0 &&
			       sysfs_streq(page, name);
	}
	return false;
}

static bool muxq_scan_node(struct dir_context *ctx, const char *name, int len,
			   loff_t pos, u64 ino, unsigned int type)
{
	struct muxq_node_scan *scan = container_of(ctx, typeof(*scan), ctx);
	char text[sizeof("uverbs8191")] = "";
	unsigned int number;

	memcpy(text, name, min_t(size_t, len, sizeof(text) - 1));
	if (sscanf(text, "uverbs%u", &number) == 1 && number < MUXQ_UVERBS_MAX)
		scan->end = max(scan->end, number + 1);
	return ++scan->names < MUXQ_UVERBS_MAX;
}

/*
 * Returns how many numbers are worth trying, since a peer can cause any number of
 * refusals. A directory that cannot be listed to its end may hold them all.
 */
static unsigned int muxq_uverbs_end(void)
{
	struct file *dir = filp_open("/dev/infiniband", O_DIRECTORY, 0);
	struct muxq_node_scan scan = { .ctx.actor = muxq_scan_node };
	unsigned int before;
	bool cut_short;

	if (dir == ERR_PTR(-ENOENT) || dir == ERR_PTR(-ENOTDIR))
		return 0;
	if (IS_ERR(dir))
		return MUXQ_UVERBS_MAX;
	do {
		before = scan.names;
		cut_short = iterate_dir(dir, &scan.ctx) ||
			    scan.names >= MUXQ_UVERBS_MAX;
	} while (!cut_short && scan.names > before);
	fput(dir);
	return cut_short ? MUXQ_UVERBS_MAX : scan.end;
}

/**
 * muxq_access_device() - check that the caller could use libibverbs on an adapter
 * @name: the adapter's
 *
 * Return: 0, -EACCES, -ENFILE or -ENOMEM.
 */
int muxq_access_device(const char *name)
{
	char path[sizeof("/dev/infiniband/uverbs4294967295")];
	char *page = (char *)__get_free_page(MUXQ_GFP);
	int wrong = 0, err = page ? -EACCES : -ENOMEM;
	unsigned int i, end = muxq_uverbs_end();

	for (i = 0; err == -EACCES && i < end; i++) {
		struct device *uverbs;
		struct file *file;

		cond_resched();
		snprintf(path, sizeof(path), "/dev/infiniband/uverbs%u", i);
		file = muxq_open_node(path);
		if (IS_ERR(file)) {
			err = PTR_ERR(file);
			continue;
		}
		uverbs = muxq_uverbs_of(file);
		if (uverbs && muxq_uverbs_serves(uverbs, name, page))
			err = 0;
		else if (!uverbs || strcmp(dev_name(uverbs), kbasename(path)))
			wrong++;
		fput(file);
		if (wrong == MUXQ_WRONG_NODES_MAX)
			break;
	}
	free_page((unsigned long)page);
	return err;
}

/* Leaves *@cgroup as it is on failure. */
static int muxq_cgroup_charge(struct rdma_cgroup **cgroup,
			      struct ib_device *device,
			      enum rdmacg_resource_type type)
{
#ifdef CONFIG_CGROUP_RDMA
	int err = rdmacg_try_charge(cgroup, &device->cg_device, type);

	return err == -EAGAIN ? -EDQUOT : err;
#else
	return 0;
#endif
}

static void muxq_cgroup_uncharge(struct rdma_cgroup *cgroup,
				 struct ib_device *device,
				 enum rdmacg_resource_type type)
{
#ifdef CONFIG_CGROUP_RDMA
	if (cgroup)
		rdmacg_uncharge(cgroup, &device->cg_device, type);
#endif
}

/**
 * muxq_object_charge() - count an hca_object in the caller's rdma cgroup
 * @cgroup: NULL at first, and set for muxq_object_uncharge()
 * @device: held until then
 *
 * Return: 0, -EDQUOT or -ENOMEM.
 */
int muxq_object_charge(struct rdma_cgroup **cgroup, struct ib_device *device)
{
	return muxq_cgroup_charge(cgroup, device, RDMACG_RESOURCE_HCA_OBJECT);
}

/**
 * muxq_object_uncharge() - undo muxq_object_charge()
 * @cgroup: what that has set, or NULL
 * @device: the same device
 */
void muxq_object_uncharge(struct rdma_cgroup *cgroup, struct ib_device *device)
{
	muxq_cgroup_uncharge(cgroup, device, RDMACG_RESOURCE_HCA_OBJECT);
}

static struct muxq_hca_handle *muxq_handle_for(struct ib_device *device)
{
	struct muxq_hca_handle *handle;
	int err;

	lockdep_assert_held(&muxq_handles_mutex);
	list_for_each_entry(handle, &muxq_handles, link)
		if (handle->process == task_tgid(current) &&
		    handle->device == device)
			return handle;

	handle = kzalloc(sizeof(*handle), MUXQ_GFP);
	if (!handle)
		return ERR_PTR(-ENOMEM);
	err = muxq_cgroup_charge(&handle->cgroup, device,
				 RDMACG_RESOURCE_HCA_HANDLE);
	if (err) {
		kfree(handle);
		return ERR_PTR(err);
	}
	handle->process = get_pid(task_tgid(current));
	handle->device = device;
	list_add(&handle->link, &muxq_handles);
	return handle;
}

/**
 * muxq_charges_take() - count a channel in the caller's rdma cgroup
 * @charges: zeroed; muxq_charges_drop() undoes this, even if it fails
 * @device: held until then
 *
 * Return: 0, -EDQUOT or -ENOMEM.
 */
int muxq_charges_take(struct muxq_charges *charges, struct ib_device *device)
{
	struct muxq_hca_handle *handle;
	int i, err;

	mutex_lock(&muxq_handles_mutex);
	handle = muxq_handle_for(device);
	err = PTR_ERR_OR_ZERO(handle);
	if (!err) {
		handle->channels++;
		charges->handle = handle;
	}
	mutex_unlock(&muxq_handles_mutex);

	for (i = 0; !err && i < MUXQ_CHANNEL_OBJECTS; i++)
		err = muxq_object_charge(&charges->objects[i], device);
	return err;
}

/**
 * muxq_charges_drop() - undo muxq_charges_take()
 * @charges: of a channel whose verbs have gone
 * @device: the same device
 */
void muxq_charges_drop(struct muxq_charges *charges, struct ib_device *device)
{
	struct muxq_hca_handle *handle = charges->handle;
	int i;

	for (i = 0; i < MUXQ_CHANNEL_OBJECTS; i++)
		muxq_object_uncharge(charges->objects[i], device);

	mutex_lock(&muxq_handles_mutex);
	if (handle && !--handle->channels) {
		list_del(&handle->link);
		muxq_cgroup_uncharge(handle->cgroup, device,
				     RDMACG_RESOURCE_HCA_HANDLE);
		put_pid(handle->process);
		kfree(handle);
	}
	mutex_unlock(&muxq_handles_mutex);
}
