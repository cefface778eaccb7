// SPDX-License-Identifier: MIT
#include "regions.h"
#include "rings.h"

static bool span_holds(const struct muxq_span *span, const void *memory,
		       size_t length)
{
	size_t offset = (uintptr_t)memory - (uintptr_t)span->start;

	return offset < span->length && length <= span->length - offset;
}

/* Sets @part's region and offset, if one region holds all of the memory. */
bool muxq_find_region(struct muxq_port *port, const void *memory, size_t length,
		      struct muxq_part *part)
{
	bool found = false;

	if (!load_relaxed(&port->nr_spans))
		return false;
	pthread_rwlock_rdlock(&port->lock);
	for (uint32_t i = 0; !found && i < port->nr_spans; i++) {
		const struct muxq_span *span = &port->spans[i];

		found = span_holds(span, memory, length);
		if (found) {
			part->region = span->number;
			part->offset = (const char *)memory - span->start;
		}
	}
	pthread_rwlock_unlock(&port->lock);
	return found;
}

/* Keeps a region's number good beyond muxq_unregister(), unless that is over. */
bool muxq_region_hold(struct muxq_port *port, uint32_t number)
{
	uint32_t holds = load_relaxed(&port->holds[number]);

	while (holds && !compare_swap(&port->holds[number], &holds, holds + 1))
		;
	return holds;
}

int muxq_region_unhold(struct muxq_port *port, uint32_t number)
{
	int err;

	if (add_fetch(&port->holds[number], -1))
		return 0;
	/* Instructions in the rings know it only by its number. */
	err = muxq_drain_rings(port);
	port->ops->remove_region(port, number);
	return err;
}

int muxq_register(struct muxq *q, void *memory, size_t length)
{
	struct muxq_span span = { .start = memory, .length = length };
	struct muxq_port *port;
	int ret = muxq_port_of(q, &port);

	if (ret)
		return ret;
	if (!memory || !length || length > MUXQ_REGION_SIZE_MAX)
		return -EINVAL;
	/* Pinning is slow, so it comes before the lock that senders take. */
	ret = port->ops->add_region(port, memory, length);
	if (ret < 0)
		return ret;
	span.number = ret;

	pthread_rwlock_wrlock(&port->lock);
	ret = 0;
	for (uint32_t i = 0; !ret && i < port->nr_spans; i++)
		if (span_holds(&port->spans[i], span.start, 1) ||
		    span_holds(&span, port->spans[i].start, 1))
			ret = -EEXIST;
	if (!ret) {
		store_relaxed(&port->holds[span.number], 1);
		port->spans[port->nr_spans] = span;
		store_relaxed(&port->nr_spans, port->nr_spans + 1);
	}
	pthread_rwlock_unlock(&port->lock);

	if (ret)
		port->ops->remove_region(port, span.number);
	return ret;
}

int muxq_unregister(struct muxq *q, void *memory)
{
	struct muxq_port *port;
	int err = muxq_port_of(q, &port);
	uint32_t number = 0;

	if (err)
		return err;
	pthread_rwlock_wrlock(&port->lock);
	for (uint32_t i = 0; !number && i < port->nr_spans; i++) {
		if (port->spans[i].start == memory) {
			number = port->spans[i].number;
			store_relaxed(&port->nr_spans, port->nr_spans - 1);
			port->spans[i] = port->spans[port->nr_spans];
		}
	}
	pthread_rwlock_unlock(&port->lock);
	return number ? muxq_region_unhold(port, number) : -ENOENT;
}
