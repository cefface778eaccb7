// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tie between a source and its file.
 *
 * A module is not told of the last close of a file, as epoll is, so it has to
 * keep the wait queue alive by a reference. For a socket that is the inode,
 * which holds the wait queue but does not keep the connection open. For the
 * other kinds it is the file.
 *
 * Only known kinds are accepted. Others may free their wait queue early
 * (signalfd), answer for whoever asks (signalfd again), block in their poll
 * (FUSE), or lead back to this queue (epoll). The library keeps those in an
 * epoll instance, of which we take only the wake-ups.
 */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/module.h>
#include <linux/net.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "selector.h"
#include "watch.h"

/* A wake-up calls all of them with interrupts off. */
#define MUXQ_MAX_SOURCES_PER_FILE 1024

/* The wait queues that a poll asks to be put on. */
struct muxq_heads {
	poll_table table;
	wait_queue_head_t *head[2];
	unsigned int count;
};

static const struct file_operations *muxq_allowed_fops;

/**
 * muxq_watch_allow() - accept one more kind of file as a source
 * @fops: its operations, or NULL to undo this before their module goes
 *
 * Its wait queue must last as long as the file, and its poll must not block.
 */
void muxq_watch_allow(const struct file_operations *fops)
{
	WRITE_ONCE(muxq_allowed_fops, fops);
}

static bool muxq_is_anon(struct file *file, const char *name)
{
	return file_inode(file)->i_sb->s_magic == ANON_INODE_FS_MAGIC &&
	       !strcmp(file->f_path.dentry->d_name.name, name);
}

/*
 * Its minor number is dynamic, and a device node can have any name. So go by
 * the driver's module or, if the driver is built in, by its poll function.
 */
static bool muxq_is_cm_channel(struct file *file)
{
	struct inode *inode = file_inode(file);
	char name[sizeof("ucma_poll") + 1];

	if (!S_ISCHR(inode->i_mode) || imajor(inode) != MISC_MAJOR)
		return false;
	if (file->f_op->owner)
		return !strcmp(file->f_op->owner->name, "rdma_ucm");
	snprintf(name, sizeof(name), "%ps", file->f_op->poll);
	return !strcmp(name, "ucma_poll");
}

static int muxq_check_kind(const struct muxq_source *src, struct file *file)
{
	if (src->unpolled)
		return muxq_is_anon(file, "[eventpoll]") ? 0 : -EINVAL;
	if (S_ISFIFO(file_inode(file)->i_mode) ||
	    muxq_is_anon(file, "[eventfd]") ||
	    muxq_is_anon(file, "[timerfd]") ||
	    muxq_is_anon(file, "[infinibandevent]") ||
	    muxq_is_cm_channel(file) ||
	    file->f_op == READ_ONCE(muxq_allowed_fops))
		return 0;
	return -EPERM;
}

static void muxq_note_head(struct file *file, wait_queue_head_t *head,
			   poll_table *table)
{
	struct muxq_heads *heads =
		container_of(table, struct muxq_heads, table);

	if (heads->count < ARRAY_SIZE(heads->head))
		heads->head[heads->count] = head;
	heads->count++;
}

static void muxq_find_heads(struct muxq_heads *heads, struct file *file,
			    __poll_t mask)
{
	init_poll_funcptr(&heads->table, muxq_note_head);
	/* From Linux 7.3, only this has a pipe wake its reader at every write. */
	heads->table._key = mask | EPOLLET;
	vfs_poll(file, &heads->table);
}

/**
 * muxq_can_hold_socket() - check that a socket's inode is enough to hold it by
 * @file: an open file
 * @sock: its socket
 *
 * Return: whether it is of a known kind, and wakes only @sock->wq.wait.
 */
bool muxq_can_hold_socket(struct file *file, struct socket *sock)
{
	int family = READ_ONCE(sock->ops)->family;
	struct muxq_heads heads = {};

	/* The file must be the one that the socket will lead us back to. */
	if (sock->file != file ||
	    (family != AF_INET && family != AF_INET6 && family != AF_UNIX))
		return false;
	muxq_find_heads(&heads, file, EPOLLIN);
	return heads.count == 1 && heads.head[0] == &sock->wq.wait;
}

/* The wait queue already lists the file's sources, so no table has to. */
static int muxq_check_neighbours(struct muxq_source *src,
				 wait_queue_head_t *head)
{
	struct wait_queue_entry *wait;
	unsigned int count = 0;
	int err = 0;

	spin_lock_irq(&head->lock);
	list_for_each_entry(wait, &head->head, entry) {
		struct muxq_source *other = wait->private;

		if (wait->func != muxq_wakeup)
			continue;
		if (other->queue == src->queue && other->fd == src->fd &&
		    other->file == src->file)
			err = -EEXIST;
		else if (++count == MUXQ_MAX_SOURCES_PER_FILE)
			err = -EMLINK;
		if (err)
			break;
	}
	spin_unlock_irq(&head->lock);
	return err;
}

static void muxq_entry_init(struct muxq_source *src,
			    struct muxq_wait_entry *entry,
			    wait_queue_head_t *head)
{
	init_waitqueue_func_entry(&entry->wait, muxq_wakeup);
	entry->wait.private = src;
	entry->head = head;
}

/**
 * muxq_watch_prepare() - check a file, hold it, and find its wait queues
 * @src: a new source
 * @file: what it is to watch
 *
 * muxq_watch_release() undoes this, whether it succeeded or not.
 *
 * Context: no lock held. An epoll's poll takes a mutex under which user memory faults.
 * Return: 0 or a negative errno.
 */
int muxq_watch_prepare(struct muxq_source *src, struct file *file)
{
	struct socket *sock = sock_from_file(file);
	struct muxq_heads heads = {};
	int err;

	if (sock && !src->unpolled) {
		if (!muxq_can_hold_socket(file, sock))
			return -EPERM;
		ihold(SOCK_INODE(sock));
		src->socket = sock;
		muxq_entry_init(src, &src->entry, &sock->wq.wait);
		return 0;
	}

	err = muxq_check_kind(src, file);
	if (err)
		return err;
	muxq_find_heads(&heads, file, src->mask);
	if (!heads.count || heads.count > ARRAY_SIZE(heads.head))
		return -EPERM;
	src->file = get_file(file);

	muxq_entry_init(src, &src->entry, heads.head[0]);
	if (heads.count == 1)
		return 0;
	src->second_entry =
		kmalloc(sizeof(*src->second_entry), GFP_KERNEL_ACCOUNT);
	if (!src->second_entry)
		return -ENOMEM;
	muxq_entry_init(src, src->second_entry, heads.head[1]);
	return 0;
}

/**
 * muxq_watch_check() - whether a file may have one more source
 * @src: a prepared source, with ctl_mutex held until it has started
 *
 * Return: 0, -EEXIST or -EMLINK.
 */
int muxq_watch_check(struct muxq_source *src)
{
	int err = src->entry.head ?
			  muxq_check_neighbours(src, src->entry.head) :
			  0;

	if (err || !src->second_entry)
		return err;
	return muxq_check_neighbours(src, src->second_entry->head);
}

static void muxq_each_entry(struct muxq_source *src,
			    void (*fn)(wait_queue_head_t *head,
				       struct wait_queue_entry *wait))
{
	if (src->entry.head)
		fn(src->entry.head, &src->entry.wait);
	if (src->second_entry)
		fn(src->second_entry->head, &src->second_entry->wait);
}

/**
 * muxq_watch_start() - start getting wake-ups
 * @src: a prepared source; a poll after this sees all that came before
 */
void muxq_watch_start(struct muxq_source *src)
{
	muxq_each_entry(src, add_wait_queue);
	/* Pairs with the waker's barrier in wq_has_sleeper(). */
	smp_mb();
}

static void muxq_entry_sync(wait_queue_head_t *head,
			    struct wait_queue_entry *wait)
{
	spin_lock_irq(&head->lock);
	spin_unlock_irq(&head->lock);
}

/**
 * muxq_watch_sync() - wait for running callbacks; later ones see our writes
 * @src: the source
 */
void muxq_watch_sync(struct muxq_source *src)
{
	muxq_each_entry(src, muxq_entry_sync);
}

/**
 * muxq_watch_stop() - stop getting wake-ups, and wait for running callbacks
 * @src: the source
 */
void muxq_watch_stop(struct muxq_source *src)
{
	muxq_each_entry(src, remove_wait_queue);
}

/**
 * muxq_watch_release() - let go of the file
 * @src: a source that nothing else refers to
 */
void muxq_watch_release(struct muxq_source *src)
{
	kfree(src->second_entry);
	if (src->socket)
		iput(SOCK_INODE(src->socket));
	if (src->file)
		fput(src->file);
}
