// SPDX-License-Identifier: GPL-2.0-only
/* A cgroup of version 2. Linux exports little of one, so we use its files. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/namei.h>
#include <linux/slab.h>

#include "cgroup.h"
#include "compat/compat.h"

/**
 * muxq_cgroup_open() - open a file with the caller's rights
 * @dir: a directory of cgroup v2
 * @name: a path below it
 * @flags: O_RDONLY or O_RDWR
 *
 * Return: the file, or an error pointer: -EXDEV if something is mounted over it.
 */
struct file *muxq_cgroup_open(const struct path *dir, const char *name,
			      int flags)
{
	struct file *file;
	struct path path;
	int err;

	err = vfs_path_lookup(dir->dentry, dir->mnt, name, LOOKUP_NO_XDEV,
			      &path);
	if (err)
		return ERR_PTR(err);
	err = path_permission(&path, ACC_MODE(flags));
	file = err ? ERR_PTR(err) : dentry_open(&path, flags, current_cred());
	path_put(&path);
	return file;
}

/**
 * muxq_cgroup_get() - take hold of a cgroup
 * @cgroup: filled in, for muxq_cgroup_put()
 * @dir: its directory
 *
 * Return: 0, -EMEDIUMTYPE if @dir is no such thing, or another negative errno.
 */
int muxq_cgroup_get(struct muxq_cgroup *cgroup, const struct path *dir)
{
	if (dir->dentry->d_sb->s_magic != CGROUP2_SUPER_MAGIC ||
	    !d_is_dir(dir->dentry))
		return -EMEDIUMTYPE;
	cgroup->cgrp = cgroup_get_from_id(d_inode(dir->dentry)->i_ino);
	if (IS_ERR(cgroup->cgrp))
		return PTR_ERR(cgroup->cgrp);
	cgroup->stat = muxq_cgroup_open(dir, "cpu.stat", O_RDONLY);
	if (IS_ERR(cgroup->stat)) {
		cgroup_put(cgroup->cgrp);
		return PTR_ERR(cgroup->stat);
	}
	cgroup->dir = *dir;
	path_get(dir);
	return 0;
}

void muxq_cgroup_put(struct muxq_cgroup *cgroup)
{
	fput(cgroup->stat);
	path_put(&cgroup->dir);
	cgroup_put(cgroup->cgrp);
}

/**
 * muxq_cgroup_usage() - the CPU time of a cgroup and all below it
 * @cgroup: the cgroup
 *
 * Return: nanoseconds, or a negative errno: -ENODEV once it has been removed.
 */
s64 muxq_cgroup_usage(const struct muxq_cgroup *cgroup)
{
	char text[40] = "";
	ssize_t size;
	s64 us;

	size = kernel_read(cgroup->stat, text, sizeof(text) - 1,
			   &(loff_t){ 0 });
	if (size < 0)
		return size;
	if (sscanf(text, "usage_usec %lld", &us) != 1)
		return -EIO;
	return us * NSEC_PER_USEC;
}

/**
 * muxq_cgroup_cpuset() - read which CPUs a cpuset has
 * @cgroup: any cgroup, for its mount
 * @css: the cpuset, or NULL in a kernel that has none
 * @cpus: receives them
 *
 * Return: false if they cannot be known, as for a cpuset of cgroup v1.
 */
bool muxq_cgroup_cpuset(const struct muxq_cgroup *cgroup,
			struct cgroup_subsys_state *css, struct cpumask *cpus)
{
	/* The mount may show only a part of the tree. */
	struct path root = { .mnt = cgroup->dir.mnt,
			     .dentry = cgroup->dir.dentry->d_sb->s_root };
	struct file *file;
	ssize_t size;
	char *text;

	if (!css || css->cgroup->root != cgroup->cgrp->root) {
		cpumask_copy(cpus, cpu_active_mask);
		return !css || !css->parent;
	}
	text = kmalloc(PATH_MAX, GFP_KERNEL);
	if (!text)
		return false;
	/* A path that was cut short could name another file. */
	size = cgroup_path(css->cgroup, text, PATH_MAX);
	if (size < 0 ||
	    strlcat(text, "/cpuset.cpus.effective", PATH_MAX) >= PATH_MAX)
		file = ERR_PTR(-ENAMETOOLONG);
	else
		file = muxq_cgroup_open(&root, text, O_RDONLY);
	size = PTR_ERR_OR_ZERO(file);
	if (!size) {
		size = kernel_read(file, text, PATH_MAX - 1, &(loff_t){ 0 });
		fput(file);
	}
	if (size > 0) {
		text[size] = '\0';
		size = cpulist_parse(text, cpus) ?: size;
	}
	kfree(text);
	return size > 0;
}

/**
 * muxq_cgroup_may_remove() - whether the caller could remove a cgroup
 * @cgroup: the cgroup
 *
 * Return: 0 or a negative errno.
 */
int muxq_cgroup_may_remove(const struct muxq_cgroup *cgroup)
{
	struct path parent = { .mnt = cgroup->dir.mnt };
	int err;

	if (cgroup->dir.dentry == cgroup->dir.mnt->mnt_root)
		return -EBUSY;
	parent.dentry = dget_parent(cgroup->dir.dentry);
	err = path_permission(&parent, MAY_WRITE | MAY_EXEC);
	dput(parent.dentry);
	return err;
}

/**
 * muxq_cgroup_remove() - remove a cgroup, unless something is in it
 * @cgroup: one that muxq_cgroup_may_remove() has allowed
 *
 * kernfs needs no help from the VFS: it notices a removal at the next lookup.
 */
void muxq_cgroup_remove(const struct muxq_cgroup *cgroup)
{
	struct dentry *parent = dget_parent(cgroup->dir.dentry);
	struct inode *dir = d_inode(parent);

	dir->i_op->rmdir(dir, cgroup->dir.dentry);
	dput(parent);
}
