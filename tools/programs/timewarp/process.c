// SPDX-License-Identifier: MIT
/*
 * Time Warp (D. Jefferson, 1985). A process executes what it has, and keeps what
 * it needs to undo that. A message from its past rolls it back, and anti-messages
 * then cancel what it had sent, which may roll back others.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "agenda.h"
#include "process.h"

struct entry {
	TAILQ_ENTRY(entry) list;
	struct event event;
	bool anti;
	/* Once it has been executed: */
	uint64_t state_before;
	struct event sent;
};

TAILQ_HEAD(entries, entry);

/**
 * struct process - a logical process
 * @past: executed and not committed, in order
 * @future: not executed, in order
 * @held: messages that came while it was running
 * @state: the model's
 * @running: a worker is executing an event, which is in no list
 * @record: of committed events
 */
struct process {
	struct entries past, future, held;
	uint64_t state;
	bool running;
	struct outcome record;
};

struct counts counts;

static struct process *processes;
static uint32_t first, count;
static void (*send_away)(const struct event *event, bool anti);

/* A list, since a cascade of rollbacks could overflow the stack. */
static struct entries undelivered = TAILQ_HEAD_INITIALIZER(undelivered);

/* Of each process: what it can run next, what it runs or holds, and its oldest. */
static struct agenda ready, busy, oldest;

/* A job has one event at a time, but a doomed one may meet its replacement. */
static int compare(const struct event *a, const struct event *b)
{
	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	if (a->job != b->job)
		return a->job < b->job ? -1 : 1;
	return (a->payload > b->payload) - (a->payload < b->payload);
}

static int64_t first_time(const struct entries *entries)
{
	return TAILQ_EMPTY(entries) ? NEVER : TAILQ_FIRST(entries)->event.time;
}

static void reschedule(struct process *process)
{
	agenda_set(&ready, process - processes, first_time(&process->future));
	agenda_set(&oldest, process - processes, first_time(&process->past));
}

static void post(const struct event *event, bool anti)
{
	struct entry *entry;

	if (event->time >= model.end)
		return;
	if (rank_of(event->process) != cluster.rank) {
		send_away(event, anti);
		return;
	}
	entry = must_alloc(1, sizeof(*entry));
	entry->event = *event;
	entry->anti = anti;
	TAILQ_INSERT_TAIL(&undelivered, entry, list);
}

/* Undoes @event, if it has been executed, and all after it. */
static void roll_back(struct process *process, const struct event *event)
{
	struct entry *last;

	while ((last = TAILQ_LAST(&process->past, entries)) &&
	       compare(&last->event, event) >= 0) {
		TAILQ_REMOVE(&process->past, last, list);
		TAILQ_INSERT_HEAD(&process->future, last, list);
		process->state = last->state_before;
		post(&last->sent, true);
		counts.undone++;
		counts.history--;
	}
}

/* Messages keep their order, so an anti-message always finds its event. */
static void annihilate(struct process *process, struct entry *anti,
		       struct entry *victim)
{
	if (!victim || compare(&victim->event, &anti->event))
		errx(1, "rank %d: got an anti-message for no event",
		     cluster.rank);
	TAILQ_REMOVE(&process->future, victim, list);
	free(victim);
	free(anti);
	counts.antis++;
}

static void accept_entry(struct process *process, struct entry *entry)
{
	struct entry *next;

	roll_back(process, &entry->event);
	next = TAILQ_FIRST(&process->future);
	while (next && compare(&next->event, &entry->event) < 0)
		next = TAILQ_NEXT(next, list);

	if (entry->anti)
		annihilate(process, entry, next);
	else if (next)
		TAILQ_INSERT_BEFORE(next, entry, list);
	else
		TAILQ_INSERT_TAIL(&process->future, entry, list);
	reschedule(process);
}

static void hold(struct process *process, struct entry *entry)
{
	uint32_t i = process - processes;

	TAILQ_INSERT_TAIL(&process->held, entry, list);
	agenda_set(&busy, i, MIN(agenda_time(&busy, i), entry->event.time));
}

static void deliver_all(void)
{
	struct entry *entry;

	while ((entry = TAILQ_FIRST(&undelivered))) {
		struct process *to = &processes[entry->event.process - first];

		TAILQ_REMOVE(&undelivered, entry, list);
		if (to->running)
			hold(to, entry);
		else
			accept_entry(to, entry);
	}
}

void processes_deliver(const struct event *event, bool anti)
{
	post(event, anti);
	deliver_all();
}

static struct entry *start_running(struct process *process)
{
	struct entry *entry = TAILQ_FIRST(&process->future);

	TAILQ_REMOVE(&process->future, entry, list);
	process->running = true;
	agenda_set(&ready, process - processes, NEVER);
	agenda_set(&busy, process - processes, entry->event.time);
	return entry;
}

static void stop_running(struct process *process, struct entry *entry)
{
	TAILQ_INSERT_TAIL(&process->past, entry, list);
	process->running = false;
	agenda_set(&busy, process - processes, NEVER);
	reschedule(process);
	counts.executed++;
	counts.history++;
	counts.most_history = MAX(counts.most_history, counts.history);

	TAILQ_CONCAT(&undelivered, &process->held, list);
	processes_deliver(&entry->sent, false);
}

bool processes_step(int64_t limit)
{
	struct agenda_entry next = agenda_first(&ready);
	struct process *process = &processes[next.item];
	struct entry *entry;

	if (next.time >= limit)
		return false;
	entry = start_running(process);
	if (agenda_first(&ready).time < limit)
		cluster_wake();

	cluster_unlock();
	entry->state_before = process->state;
	entry->sent = phold_execute(&entry->event, &process->state);
	cluster_lock();

	stop_running(process, entry);
	return true;
}

int64_t processes_floor(void)
{
	return MIN(agenda_first(&ready).time, agenda_first(&busy).time);
}

void processes_collect(int64_t time)
{
	while (agenda_first(&oldest).time < time) {
		uint32_t i = agenda_first(&oldest).item;
		struct entry *entry = TAILQ_FIRST(&processes[i].past);

		phold_commit(&processes[i].record, &entry->event);
		TAILQ_REMOVE(&processes[i].past, entry, list);
		free(entry);
		agenda_set(&oldest, i, first_time(&processes[i].past));
		counts.history--;
	}
}

static void create_processes(void)
{
	uint32_t i;

	for (i = 0; i < model.processes; i++) {
		first += rank_of(i) < cluster.rank;
		count += rank_of(i) == cluster.rank;
	}
	processes = must_alloc(count, sizeof(*processes));
	for (i = 0; i < count; i++) {
		TAILQ_INIT(&processes[i].past);
		TAILQ_INIT(&processes[i].future);
		TAILQ_INIT(&processes[i].held);
	}
}

void processes_begin(void (*export)(const struct event *event, bool anti))
{
	uint32_t job;

	send_away = export;
	create_processes();
	agenda_init(&ready, count);
	agenda_init(&busy, count);
	agenda_init(&oldest, count);
	for (job = 0; job < model.jobs; job++) {
		struct event event = phold_first(job);

		if (rank_of(event.process) == cluster.rank)
			processes_deliver(&event, false);
	}
}

void processes_total(struct outcome *total)
{
	uint32_t i;

	for (i = 0; i < count; i++)
		phold_total(total, &processes[i].record);
}
