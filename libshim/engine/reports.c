// SPDX-License-Identifier: MIT
/* Turning the engines' reports into events. */
#include "port.h"

static MUXQ_OUT_OF_LINE bool read_rare(struct muxq_port *port,
				       struct muxq_event *event, uint32_t kind,
				       uint32_t index)
{
	static const uint32_t events[] = {
		[MUXQ_REPORT_END] = MUXQ_END,
		[MUXQ_REPORT_SENT] = MUXQ_SENT,
		[MUXQ_REPORT_RECEIVED] = MUXQ_RECEIVED,
		[MUXQ_REPORT_CLOSED] = MUXQ_CLOSED,
		[MUXQ_REPORT_REFUSED] = MUXQ_REFUSED,
	};
	uint32_t low = event->value, length = event->value >> 32;
	struct muxq_link *link;

	*event = (struct muxq_event){
		.events = events[kind],
		.error = -low,
		.value = event->token,
		.length = length,
	};
	if (kind == MUXQ_REPORT_REFUSED)
		return event->value != COOKIE_QUIET || event->error != -ENOENT;

	link = port->q->slots[index].link;
	event->token = link->token;
	event->source = link->source;
	if (kind == MUXQ_REPORT_CLOSED) {
		muxq_link_end(port->q, event->source);
		return true;
	}
	if (kind == MUXQ_REPORT_END && load_relaxed(&link->removed)) {
		muxq_finish_unseen(port, link, event);
		return false;
	}
	event->claim = muxq_self.claim;
	muxq_link_claim(link, event, 0);
	return true;
}

static __always_inline void
read_message(struct muxq_event *event, const struct muxq_link *link, char *base)
{
	uint64_t token = event->token, value = event->value;

	event->token = link->token;
	event->source = link->source;
	event->events = MUXQ_MESSAGE;
	event->error = -(token >> 32);
	event->value = (uint32_t)token;
	event->data = base + (uint32_t)value;
	event->length = value >> 32;
}

/* Completes an event from its entry and its claim. Returns whether to deliver it. */
bool muxq_read_report(struct muxq *q, struct muxq_event *event)
{
	uint32_t kind = event->source >> MUXQ_REPORT_SHIFT;
	uint32_t index = event->source % (1U << MUXQ_REPORT_SHIFT);
	struct muxq_link *link;

	if (kind != MUXQ_REPORT_MESSAGE)
		return read_rare(q->port, event, kind, index);

	link = q->slots[index].link;
	read_message(event, link, q->port->base);
	if (load_relaxed(&link->removed)) {
		muxq_finish_unseen(q->port, link, event);
		return false;
	}
	muxq_link_claim(link, event, event->value);
	return true;
}

/* The same for the messages that @events starts with. Returns their end. */
struct muxq_event *muxq_read_messages(struct muxq *q, struct muxq_event *event,
				      const struct muxq_event *end)
{
	const struct muxq_slot *slots = q->slots;
	char *base = q->port->base;

	for (; event < end; event++) {
		uint64_t index = event->source -
				 (MUXQ_REPORT_MESSAGE << MUXQ_REPORT_SHIFT);
		struct muxq_link *link;

		if (index >= 1U << MUXQ_REPORT_SHIFT)
			break;
		link = slots[index].link;
		if (load_relaxed(&link->removed))
			break;
		read_message(event, link, base);
		muxq_link_claim(link, event, event->value);
	}
	return event;
}
