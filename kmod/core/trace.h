/* SPDX-License-Identifier: GPL-2.0-only */
/* A tracepoint for each stage. The queue is the muxq_id of its fdinfo. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM muxq

#if !defined(_MUXQ_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _MUXQ_TRACE_H

#include <linux/sched.h>
#include <linux/tracepoint.h>

struct muxq_queue;
struct muxq_ring;

/* clang-format off */
TRACE_EVENT(muxq_arrive,
	TP_PROTO(const struct muxq_queue *q, u64 source, __poll_t events),
	TP_ARGS(q, source, events),
	TP_STRUCT__entry(
		__field(u64, source)
		__field(u32, queue)
		__field(u32, events)
	),
	TP_fast_assign(
		__entry->source = source;
		__entry->queue = q->id;
		__entry->events = (__force u32)events;
	),
	TP_printk("queue=%u source=%#llx events=%#x",
		  __entry->queue, __entry->source, __entry->events)
);

DECLARE_EVENT_CLASS(muxq_source_class,
	TP_PROTO(const struct muxq_queue *q, u64 source),
	TP_ARGS(q, source),
	TP_STRUCT__entry(
		__field(u64, source)
		__field(u32, queue)
	),
	TP_fast_assign(
		__entry->source = source;
		__entry->queue = q->id;
	),
	TP_printk("queue=%u source=%#llx", __entry->queue, __entry->source)
);

DEFINE_EVENT(muxq_source_class, muxq_select,
	TP_PROTO(const struct muxq_queue *q, u64 source),
	TP_ARGS(q, source)
);

DEFINE_EVENT(muxq_source_class, muxq_requeue,
	TP_PROTO(const struct muxq_queue *q, u64 source),
	TP_ARGS(q, source)
);

TRACE_EVENT(muxq_drain,
	TP_PROTO(const struct muxq_queue *q, u32 count),
	TP_ARGS(q, count),
	TP_STRUCT__entry(
		__field(u32, queue)
		__field(u32, count)
	),
	TP_fast_assign(
		__entry->queue = q->id;
		__entry->count = count;
	),
	TP_printk("queue=%u count=%u", __entry->queue, __entry->count)
);

TRACE_EVENT(muxq_publish,
	TP_PROTO(const struct muxq_ring *ring, u64 source, u64 pos),
	TP_ARGS(ring, source, pos),
	TP_STRUCT__entry(
		__field(u64, source)
		__field(u64, pos)
		__field(u32, queue)
		__field(u32, lane)
	),
	TP_fast_assign(
		__entry->source = source;
		__entry->pos = pos;
		__entry->queue = ring->queue_id;
		__entry->lane = ring->number;
	),
	TP_printk("queue=%u source=%#llx pos=%llu lane=%u",
		  __entry->queue, __entry->source, __entry->pos, __entry->lane)
);

TRACE_EVENT(muxq_serve,
	TP_PROTO(const struct muxq_queue *q, bool muxer, u32 items,
		 u32 published),
	TP_ARGS(q, muxer, items, published),
	TP_STRUCT__entry(
		__field(u32, queue)
		__field(u32, items)
		__field(u32, published)
		__field(bool, muxer)
	),
	TP_fast_assign(
		__entry->queue = q->id;
		__entry->items = items;
		__entry->published = published;
		__entry->muxer = muxer;
	),
	TP_printk("queue=%u by=%s items=%u published=%u",
		  __entry->queue, __entry->muxer ? "muxer" : "worker",
		  __entry->items, __entry->published)
);

DECLARE_EVENT_CLASS(muxq_worker_class,
	TP_PROTO(const struct muxq_queue *q, const struct task_struct *worker),
	TP_ARGS(q, worker),
	TP_STRUCT__entry(
		__field(u32, queue)
		__field(pid_t, worker)
	),
	TP_fast_assign(
		__entry->queue = q->id;
		__entry->worker = worker->pid;
	),
	TP_printk("queue=%u worker=%d", __entry->queue, __entry->worker)
);

DEFINE_EVENT(muxq_worker_class, muxq_sleep,
	TP_PROTO(const struct muxq_queue *q, const struct task_struct *worker),
	TP_ARGS(q, worker)
);

DEFINE_EVENT(muxq_worker_class, muxq_wake,
	TP_PROTO(const struct muxq_queue *q, const struct task_struct *worker),
	TP_ARGS(q, worker)
);

DECLARE_EVENT_CLASS(muxq_lane_class,
	TP_PROTO(const struct muxq_ring *ring, u32 entries),
	TP_ARGS(ring, entries),
	TP_STRUCT__entry(
		__field(u32, queue)
		__field(u32, lane)
		__field(u32, entries)
	),
	TP_fast_assign(
		__entry->queue = ring->queue_id;
		__entry->lane = ring->number;
		__entry->entries = entries;
	),
	TP_printk("queue=%u lane=%u entries=%u",
		  __entry->queue, __entry->lane, __entry->entries)
);

DEFINE_EVENT(muxq_lane_class, muxq_block,
	TP_PROTO(const struct muxq_ring *ring, u32 entries),
	TP_ARGS(ring, entries)
);

DEFINE_EVENT(muxq_lane_class, muxq_overdue,
	TP_PROTO(const struct muxq_ring *ring, u32 entries),
	TP_ARGS(ring, entries)
);

DEFINE_EVENT(muxq_lane_class, muxq_offer,
	TP_PROTO(const struct muxq_ring *ring, u32 entries),
	TP_ARGS(ring, entries)
);
/* clang-format on */

#endif /* _MUXQ_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
