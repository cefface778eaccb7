// SPDX-License-Identifier: GPL-2.0-only
/*
 * Showing a queue to whoever may trace its process: its figures in fdinfo, and its
 * sources by an ioctl.
 *
 * epoll lists its files in fdinfo, but that is built whole, in one buffer, and a queue
 * may have millions. Here the caller keeps the place, and ctl_mutex is held for
 * one source at a time. No token is shown: it is usually an address.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/proc_fs.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <net/sock.h>

#include "extension.h"
#include "inspect.h"
#include "lane.h"
#include "mapping.h"

static void muxq_peek(void *to, const void *address, size_t size)
{
	/* A bind or a connect meanwhile can tear it, but it is only shown. */
	data_race(memcpy(to, address, size));
}

/* Without the socket's lock, as inet_diag does: its holder may be stalled. */
static void muxq_describe_addresses(const struct sock *sk,
				    struct muxq_source_info *info)
{
	info->family = READ_ONCE(sk->sk_family);
	if (info->family == AF_INET) {
		muxq_peek(info->local, &sk->sk_rcv_saddr, sizeof(__be32));
		muxq_peek(info->peer, &sk->sk_daddr, sizeof(__be32));
#if IS_ENABLED(CONFIG_IPV6)
	} else if (info->family == AF_INET6) {
		muxq_peek(info->local, &sk->sk_v6_rcv_saddr,
			  sizeof(info->local));
		muxq_peek(info->peer, &sk->sk_v6_daddr, sizeof(info->peer));
#endif
	} else {
		return;
	}
	info->local_port = READ_ONCE(sk->sk_num);
	info->peer_port = ntohs(READ_ONCE(sk->sk_dport));
}

/**
 * muxq_describe_socket() - fill in a socket's inode, kind and addresses
 * @sock: a socket whose inode is held, and which may have been closed
 * @info: where they go
 */
void muxq_describe_socket(struct socket *sock, struct muxq_source_info *info)
{
	struct file *file = muxq_socket_get(sock);

	info->inode = SOCK_INODE(sock)->i_ino;
	if (!file) {
		info->flags |= MUXQ_INFO_CLOSED;
		return;
	}
	/* A socket's dentry is named for its protocol. */
	snprintf(info->kind, sizeof(info->kind), "%pD", file);
	muxq_describe_addresses(sock->sk, info);
	muxq_socket_put(sock, file);
}

static void muxq_describe_file(struct file *file, struct muxq_source_info *info)
{
	info->inode = file_inode(file)->i_ino;
	if (S_ISFIFO(file_inode(file)->i_mode))
		strscpy(info->kind, "pipe", sizeof(info->kind));
	else
		snprintf(info->kind, sizeof(info->kind), "%pD", file);
}

static void muxq_describe_state(struct muxq_source *src,
				struct muxq_source_info *info)
{
	u64 word = READ_ONCE(*src->word);

	if (word & MUXQ_WORD_CLAIMED) {
		info->state = MUXQ_SOURCE_CLAIMED;
		info->age_ms = muxq_published_ms_ago(src);
		if (word & MUXQ_WORD_RECHECK)
			info->flags |= MUXQ_INFO_WOKEN;
	} else if (word & MUXQ_WORD_QUEUED) {
		info->state = MUXQ_SOURCE_QUEUED;
		info->age_ms = muxq_published_ms_ago(src);
	} else if (atomic_read(&src->reserved)) {
		u64 arrived = READ_ONCE(src->item.arrived_ns);

		info->state = MUXQ_SOURCE_BACKLOG;
		/* Each time follows its state, so it may briefly be the last, or 0. */
		if (arrived)
			info->age_ms =
				(ktime_get_ns() - arrived) / NSEC_PER_MSEC;
	}
}

/* Describes the first source from *@index on. Returns 0, -ENOENT or -EINTR. */
static int muxq_describe_next(struct muxq_queue *q, unsigned long *index,
			      struct muxq_source_info *info)
{
	struct muxq_extension *extension = muxq_extension_of(q);
	struct muxq_source *src;

	memset(info, 0, sizeof(*info));
	if (mutex_lock_killable(&q->ctl_mutex))
		return -EINTR;
	src = xa_find(&q->sources, index, ULONG_MAX, XA_PRESENT);
	if (src) {
		info->source = src->item.handle;
		info->fd = src->socket || src->file ? src->fd : -1;
		muxq_describe_state(src, info);
		if (src->socket)
			muxq_describe_socket(src->socket, info);
		else if (src->file)
			muxq_describe_file(src->file, info);
		else if (src->mask & ~(EPOLLERR | EPOLLHUP))
			strscpy(info->kind, "library", sizeof(info->kind));
	}
	mutex_unlock(&q->ctl_mutex);
	if (!src)
		return -ENOENT;
	if (extension && info->fd < 0)
		return extension->ops->describe(extension, info);
	return 0;
}

/**
 * muxq_list_sources() - MUXQ_IOC_LIST
 * @q: the queue, which may be another process's, with no lock held
 * @opener: who opened its file
 * @listing: the user's arguments
 *
 * Return: how many sources were described, or a negative errno.
 */
int muxq_list_sources(struct muxq_queue *q, const struct cred *opener,
		      const struct muxq_listing *listing)
{
	struct muxq_source_info __user *to = u64_to_user_ptr(listing->infos);
	unsigned long index = listing->first;
	struct muxq_source_info info;
	u32 count;
	int err;

	/* Having the fd is not enough: a child keeps it when it becomes another user. */
	if (q->mm != current->mm && !uid_eq(opener->euid, current_euid()) &&
	    !ns_capable(opener->user_ns, CAP_SYS_PTRACE))
		return -EPERM;
	if (!listing->max || listing->max > MUXQ_LIST_MAX ||
	    memchr_inv(listing->reserved, 0, sizeof(listing->reserved)))
		return -EINVAL;

	for (count = 0; count < listing->max; count++, index++) {
		err = muxq_describe_next(q, &index, &info);
		if (err)
			return err == -ENOENT ? count : err;
		if (copy_to_user(&to[count], &info, sizeof(info)))
			return -EFAULT;
		cond_resched();
	}
	return count;
}

/*
 * Words lie side by side, so reading them is far cheaper than visiting sources. An add or
 * a remove waits for one page of them at most.
 */
static void muxq_show_claims(struct muxq_queue *q, struct seq_file *m)
{
	u32 first, i, count = 0;
	struct muxq_source *src;
	u64 *words, oldest = 0;

	for (first = 0; first < muxq_nr_words(q);
	     first += MUXQ_WORDS_PER_PAGE) {
		if (mutex_lock_killable(&q->ctl_mutex))
			return;
		words = muxq_word_at(q, first);
		for (i = 0; words && i < MUXQ_WORDS_PER_PAGE; i++) {
			if (!(READ_ONCE(words[i]) & MUXQ_WORD_CLAIMED))
				continue;
			src = xa_load(&q->sources, first + i);
			if (!src)
				continue;
			count++;
			oldest = max(oldest, muxq_published_ms_ago(src));
		}
		mutex_unlock(&q->ctl_mutex);
		cond_resched();
	}
	seq_printf(m, "muxq_claimed:\t%u\n", count);
	seq_printf(m, "muxq_oldest_claim_ms:\t%llu\n", oldest);
}

/**
 * muxq_queue_show() - write a queue's part of /proc/PID/fdinfo/FD
 * @q: the queue
 * @m: where to
 */
void muxq_queue_show(struct muxq_queue *q, struct seq_file *m)
{
	struct pid_namespace *ns = proc_pid_ns(file_inode(m->file)->i_sb);
	bool always = READ_ONCE(q->flags) & MUXQ_SHARED_ALWAYS;
	u32 unclaimed = muxq_ring_depth(&q->ring), running = 0;
	const struct muxq_figure *figure;
	struct muxq_lane *lane;

	muxq_for_each_lane(lane, q) {
		unclaimed += muxq_ring_depth(&lane->ring);
		running += muxq_lane_has_runner(lane);
	}

	seq_printf(m, "muxq_id:\t%u\n", q->id);
	seq_printf(m, "muxq_pid:\t%d\n", pid_nr_ns(q->owner, ns));
	seq_printf(m, "muxq_policy:\t%s\n", always ? "always" : "auto");
	seq_printf(m, "muxq_ring_entries:\t%u\n", q->ring.mask + 1);
	seq_printf(m, "muxq_running:\t%u\n", running);
	seq_printf(m, "muxq_unclaimed:\t%u\n", unclaimed);
	muxq_show_claims(q, m);

	muxq_queue_harvest(q);
	for (figure = muxq_totals; figure->name; figure++) {
		if (figure->stats == BIT(MUXQ_STAT_QUEUES))
			continue;
		seq_printf(m, "muxq_%s:\t%ld\n", figure->name,
			   muxq_figure_total(figure, q->stats));
	}
	for (figure = muxq_delays; figure->name; figure++)
		seq_printf(m, "muxq_delays_%s:\t%ld\n", figure->name,
			   muxq_figure_total(figure, q->stats));
}
