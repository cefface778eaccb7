// SPDX-License-Identifier: MIT
#include "file.h"
#include "instruct.h"
#include "layer.h"
#include "link.h"
#include "reports.h"
#include "thread.h"

static MUXQ_OUT_OF_LINE bool read_rare(struct muxq_port *port,
				       struct muxq_event *event, uint32_t kind,
				       uint32_t index)
{
	static const uint32_t events[] = {
		[MUXQ_REPORT_END] = MUXQ_END,
		[MUXQ_REPORT_SENT] = MUXQ_SENT,
		[MUXQ_REPORT_RECEIVED] = MUXQ_RECEIVED,
		[MUXQ_REPORT_REFUSED] = MUXQ_REFUSED,
		[MUXQ_REPORT_BODY] = MUXQ_BODY,
	};
	uint32_t low = event->value, length = event->value >> 32;
	struct muxq_link *link = port->q->handles[index].link;
	int error = -low;

	if (kind == MUXQ_REPORT_ROOM) {
		muxq_file_write(port, link, event->token);
		return false;
	}
	if (kind == MUXQ_REPORT_CLOSED) {
		int cancel = muxq_cancel_disable();
		bool over = !link->layer ||
			    muxq_layer_closed(link->layer, &error);

		if (over)
			muxq_link_close(port->q, link, event, error);
		muxq_cancel_restore(cancel);
		return over;
	}

	*event = (struct muxq_event){
		.events = events[kind],
		.value = event->token,
		.length = length,
	};
	if (kind == MUXQ_REPORT_BODY)
		event->data = port->base + low;
	else
		event->error = error;
	if (kind == MUXQ_REPORT_REFUSED)
		return event->value != COOKIE_QUIET || error != -ENOENT;

	event->token = load_relaxed(&link->token);
	event->source = link->source;
	if (link->layer && (event->error || kind == MUXQ_REPORT_END))
		event->error = muxq_layer_error(link->layer, error);
	if (event->events & (MUXQ_END | MUXQ_BODY) &&
	    load_relaxed(&link->removed)) {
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

	event->token = load_relaxed(&link->token);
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

	link = q->handles[index].link;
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
	const struct muxq_handle *handles = q->handles;
	char *base = q->port->base;

	for (; event < end; event++) {
		uint64_t index = event->source -
				 (MUXQ_REPORT_MESSAGE << MUXQ_REPORT_SHIFT);
		struct muxq_link *link;

		if (index >= 1U << MUXQ_REPORT_SHIFT)
			break;
		link = handles[index].link;
		if (load_relaxed(&link->removed))
			break;
		read_message(event, link, base);
		muxq_link_claim(link, event, event->value);
	}
	return event;
}
