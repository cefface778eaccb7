/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * RDMA connections as streams of the engine.
 *
 * An endpoint is a file and its cm_id. An attach gives it a channel: a queue pair
 * with a CQ and a protection domain of its own, so that a grant reaches one peer
 * and a failure one connection. The CQ's handler only schedules the conn, and the
 * engine's turn does all the rest.
 *
 * That will not do where either end is in a gang, and so borrows its receive buffers
 * (lender.h), since credits must move while the process is stopped. There the handler
 * queues the endpoint's progress work, which polls and flushes the channel as a turn
 * does, and schedules the conn only if there is something in it for that.
 *
 * Verbs that make, change or destroy something are firmware commands, and take
 * milliseconds. They run under endpoint->control alone, which a turn does not wait
 * for: in the thread that attaches, grants or revokes, or in the teardown work.
 *
 * Each file calls only those that come later here: device, stream, cm, verbs, progress,
 * grant, inbound, outbound, completion, loan, lender, receive, endpoint, access.
 *
 * Locks, outermost first
 * ======================
 *
 *   engine->mutex
 *   endpoint->control	the cm_id, the role, the verbs' lives and the grants
 *   endpoint->mutex	the rest of the channel; posting and polling
 *   endpoint->lock	the error, the requests, and handlers' way to the conn
 *			and to the cm_id
 *
 * endpoint->channel is written under both mutexes. The cm_id's own mutex, under
 * which the event handler runs, comes under endpoint->control. Under
 * endpoint->mutex also come muxq_lenders_mutex, or a lender's lock and under that the
 * scheduler's.
 *
 * A channel's states
 * ==================
 *
 *   made	by the attach, with memory but no verbs
 *   open	once the same thread has unlocked the engine and made them
 *   stopping	after a failure, a reset or the end. Nothing is posted or polled,
 *		and the engine is told to wait, since DMA may still go on
 *   released	by muxq_endpoint_shut(). Only now does the engine hear the error
 *
 * Lifetimes
 * =========
 *
 * An endpoint belongs to its file or, until it is accepted, to its listener. A
 * conn holds the file. muxq_endpoint_shut() is the one way that the cm_id and
 * the verbs go: in the teardown work, or when the queue or the file is closed.
 * No handler runs after it, and no DMA. The channel's memory stays until the
 * detach, so what has arrived can still be delivered. A detach shuts before its
 * conn is freed, so the CQ's handler reaches the conn with no lock. The progress
 * work reaches it through the channel, and is cancelled when the endpoint is freed.
 */
#ifndef _MUXQ_RDMA_H
#define _MUXQ_RDMA_H

#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "core/quota.h"
#include "engine/transport.h"
#include "muxq_rdma_abi.h"

#define MUXQ_CREDITS 16
#define MUXQ_RECEIVES (MUXQ_CREDITS + MUXQ_WIRE_SPARE_RECEIVES)
#define MUXQ_FRAGMENT 4096
#define MUXQ_HEADER_SIZE sizeof(struct muxq_wire_header)
#define MUXQ_RECEIVE_SIZE (MUXQ_HEADER_SIZE + MUXQ_FRAGMENT)
/* Buffers that pass from job to job are charged to no cgroup. */
#define MUXQ_SHARED_GFP (GFP_KERNEL | __GFP_NOWARN)

/* Runs the work soon, even if it was set for later. Context: any. */
static inline void muxq_work_now(struct delayed_work *work)
{
	mod_delayed_work(system_highpri_wq, work, 0);
}

#endif /* _MUXQ_RDMA_H */
