// SPDX-License-Identifier: MIT
/* Turning the engines' reports into events, and finding delimiters. */
#include <string.h>

#include "rings.h"

/* Tells the engine where the messages in @data end. */
static MUXQ_OUT_OF_LINE void scan(struct muxq_port *port,
				  const struct muxq_link *link, uint32_t place,
				  uint32_t length, uint32_t scanned)
{
	const char *start = port->base + place, *end = start + length;
	uint32_t size = link->delimiter_length, cuts[MUXQ_CUTS_MAX], count = 0;
	/* A delimiter may have begun in what was scanned before. */
	const char *at = start + (scanned < size ? 0 : scanned - size + 1);
	struct muxq_part part = {};
	struct muxq_draft draft = {
		.source = link->hook.source,
		.data = place,
		.op = MUXQ_OP_CUT,
		.flags = MUXQ_INSTRUCTION_FINISH,
		.nr_parts = 1,
		.parts = &part,
	};

	while (count < MUXQ_CUTS_MAX &&
	       (at = memmem(at, end - at, link->delimiter, size))) {
		at += size;
		cuts[count++] = at - start;
		start = at;
	}
	draft.uncopied = count * sizeof(*cuts);
	if (count)
		part = (struct muxq_part){ REGION_UNCOPIED, draft.uncopied,
					   (uintptr_t)cuts };
	muxq_submit(port, &draft, 0);
}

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

	link = muxq_link_at(port->q, index);
	event->token = link->token;
	event->source = link->hook.source;
	if (kind == MUXQ_REPORT_SCAN) {
		scan(port, link, low, length, event->value);
		return false;
	}
	if (kind == MUXQ_REPORT_CLOSED) {
		muxq_remove_source(port->q, event->source);
	} else if (kind == MUXQ_REPORT_END && load_relaxed(&link->removed)) {
		muxq_finish_event(port, event, 0);
		return false;
	}
	return true;
}

static __always_inline void
read_message(struct muxq_event *event, const struct muxq_link *link, char *base)
{
	uint64_t token = event->token, value = event->value;

	event->token = link->token;
	event->source = link->hook.source;
	event->events = MUXQ_MESSAGE;
	event->error = -(token >> 32);
	event->value = (uint32_t)token;
	event->data = base + (uint32_t)value;
	event->length = value >> 32;
}

/* Completes an event from its entry. Returns whether to deliver it. */
bool muxq_read_report(struct muxq *q, struct muxq_event *event)
{
	uint32_t kind = event->source >> MUXQ_REPORT_SHIFT;
	uint32_t index = event->source % (1U << MUXQ_REPORT_SHIFT);
	struct muxq_link *link;

	if (kind != MUXQ_REPORT_MESSAGE)
		return read_rare(q->port, event, kind, index);

	link = muxq_link_at(q, index);
	read_message(event, link, q->port->base);
	if (!load_relaxed(&link->removed))
		return true;
	muxq_finish_event(q->port, event, 0);
	return false;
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
		const struct muxq_link *link;

		if (index >= 1U << MUXQ_REPORT_SHIFT)
			break;
		link = (const struct muxq_link *)slots[index].hook;
		if (load_relaxed(&link->removed))
			break;
		read_message(event, link, base);
	}
	return event;
}
