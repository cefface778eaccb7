// SPDX-License-Identifier: GPL-2.0-only
/*
 * Zero-copy sends. Packets take their own references to the pages, and can
 * outlive the conn, the queue and the process. So all that they lead back to is
 * this small object, which holds the module.
 */
#include <linux/bvec.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "logic/transfer.h"
#include "socket.h"

/* Below this, taking and giving back the pages costs more than a copy. */
#define MUXQ_ZEROCOPY_MIN (16 << 10)
#define MUXQ_ZEROCOPY_PAGES 16

struct muxq_zerocopy {
	struct ubuf_info ubuf; /* counts the packets, and 1 while sending */
	bool sending; /* under the engine's mutex */

	spinlock_t lock; /* whoever clears the last of these two frees it */
	struct muxq_conn *conn;
	bool lent;
};

static void muxq_zerocopy_complete(struct sk_buff *skb, struct ubuf_info *ubuf,
				   bool success)
{
	struct muxq_zerocopy *zerocopy =
		container_of(ubuf, struct muxq_zerocopy, ubuf);
	struct muxq_conn *conn;
	unsigned long flags;

	if (!refcount_dec_and_test(&ubuf->refcnt))
		return;

	spin_lock_irqsave(&zerocopy->lock, flags);
	zerocopy->lent = false;
	conn = zerocopy->conn;
	if (conn)
		muxq_conn_schedule(conn);
	spin_unlock_irqrestore(&zerocopy->lock, flags);

	if (!conn)
		kfree(zerocopy);
	module_put(THIS_MODULE);
}

static const struct ubuf_info_ops muxq_zerocopy_ops = {
	.complete = muxq_zerocopy_complete,
};

static struct muxq_zerocopy *muxq_zerocopy_create(struct muxq_conn *conn)
{
	struct muxq_zerocopy *zerocopy = kzalloc(sizeof(*zerocopy), MUXQ_GFP);

	if (!zerocopy)
		return NULL;
	muxq_ubuf_set_ops(&zerocopy->ubuf, &muxq_zerocopy_ops);
	zerocopy->ubuf.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
	refcount_set(&zerocopy->ubuf.refcnt, 1);
	spin_lock_init(&zerocopy->lock);
	zerocopy->sending = true;
	zerocopy->conn = conn;
	zerocopy->lent = true;
	__module_get(THIS_MODULE);
	return zerocopy;
}

/* Regions and the pool are all mapped by vmap() or vmalloc(). */
static void muxq_iter_pages(struct iov_iter *iter, struct bio_vec *pages,
			    const struct kvec *part)
{
	size_t done = 0;
	u32 count;

	for (count = 0; count < MUXQ_ZEROCOPY_PAGES && done < part->iov_len;
	     count++) {
		void *at = part->iov_base + done;

		pages[count].bv_page = vmalloc_to_page(at);
		pages[count].bv_offset = offset_in_page(at);
		pages[count].bv_len = min(part->iov_len - done,
					  PAGE_SIZE - offset_in_page(at));
		done += pages[count].bv_len;
	}
	iov_iter_bvec(iter, ITER_SOURCE, pages, count, done);
}

int muxq_zerocopy_send(struct muxq_conn *conn, struct muxq_transfer *transfer)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec *part = &transfer->parts[transfer->next];
	struct bio_vec pages[MUXQ_ZEROCOPY_PAGES];
	int ret;

	if (transfer->length < MUXQ_ZEROCOPY_MIN)
		return -EOPNOTSUPP;

	if (transfer->regions[transfer->next]) {
		if (!transfer->zerocopy)
			transfer->zerocopy = muxq_zerocopy_create(conn);
		if (!transfer->zerocopy)
			return -EOPNOTSUPP;
		muxq_iter_pages(&msg.msg_iter, pages, part);
		msg.msg_ubuf = &transfer->zerocopy->ubuf;
		msg.msg_flags |= MSG_ZEROCOPY;
	} else {
		iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, part, 1,
			      part->iov_len);
	}
	if (msg_data_left(&msg) < transfer->length - transfer->done)
		msg.msg_flags |= MSG_MORE;

	ret = muxq_socket_sendmsg(conn, &msg);
	if (ret == -EOPNOTSUPP)
		transfer->flags &= ~MUXQ_INSTRUCTION_ZEROCOPY;
	else if (ret > 0 && msg.msg_ubuf)
		conn->engine->counts[MUXQ_COUNT_ZEROCOPY]++;
	return ret;
}

bool muxq_zerocopy_done(struct muxq_zerocopy *zerocopy)
{
	bool lent;

	if (zerocopy->sending) {
		zerocopy->sending = false;
		muxq_zerocopy_complete(NULL, &zerocopy->ubuf, true);
	}
	spin_lock_irq(&zerocopy->lock);
	lent = zerocopy->lent;
	spin_unlock_irq(&zerocopy->lock);
	return !lent;
}

void muxq_zerocopy_release(struct muxq_zerocopy *zerocopy)
{
	bool lent;

	muxq_zerocopy_done(zerocopy);
	spin_lock_irq(&zerocopy->lock);
	zerocopy->conn = NULL;
	lent = zerocopy->lent;
	spin_unlock_irq(&zerocopy->lock);
	if (!lent)
		kfree(zerocopy);
}
