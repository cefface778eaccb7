// SPDX-License-Identifier: MIT
/* The reference: one event after another, by time and then by job. */
#include <stdlib.h>

#include "agenda.h"
#include "phold.h"

void run_sequential(struct outcome *total)
{
	struct outcome *records = must_alloc(model.processes, sizeof(*records));
	uint64_t *states = must_alloc(model.processes, sizeof(*states));
	struct event *events = must_alloc(model.jobs, sizeof(*events));
	struct agenda agenda;
	uint32_t i;

	agenda_init(&agenda, model.jobs);
	for (i = 0; i < model.jobs; i++) {
		events[i] = phold_first(i);
		agenda_set(&agenda, i, events[i].time);
	}
	while (agenda_first(&agenda).time < model.end) {
		struct event *event = &events[agenda_first(&agenda).item];

		phold_commit(&records[event->process], event);
		*event = phold_execute(event, &states[event->process]);
		agenda_set(&agenda, event->job, event->time);
	}
	for (i = 0; i < model.processes; i++)
		phold_total(total, &records[i]);

	agenda_free(&agenda);
	free(events);
	free(states);
	free(records);
}
