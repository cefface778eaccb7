// SPDX-License-Identifier: MIT
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "epoll/backend.h"
#include "host.h"
#include "logic/attach.h"
#include "logic/machine.h"
#include "logic/turn.h"
#include "socket.h"

#define EPOLL_BATCH 256

/* No handle is this small. */
#define DATA_BELL 1
#define DATA_TIMER 2

struct muxq_host {
	struct muxq_machine machine;
	struct muxq *q;
	int epoll_fd;
	int bell_fd;
	struct muxq_alarms alarms;
};

static struct muxq_host *muxq_host_of(struct muxq_engine *engine)
{
	return container_of(engine->machine, struct muxq_host, machine);
}

/* The bell is never read: each write is an edge. */
static void ring_bell(struct muxq_host *host)
{
	uint64_t one = 1;

	syscall(SYS_write, host->bell_fd, &one, sizeof(one));
}

void muxq_thread_init(struct muxq_thread *thread)
{
}

void muxq_thread_destroy(struct muxq_thread *thread)
{
}

void muxq_engine_wake(struct muxq_engine *engine)
{
	ring_bell(muxq_host_of(engine));
}

void muxq_engine_publish(struct muxq_engine *engine)
{
	if (engine->nr_reports)
		muxq_epoll_report(muxq_host_of(engine)->q, engine->reports,
				  engine->nr_reports);
	engine->nr_reports = 0;
}

static void ring_alarm(struct muxq_alarm *alarm, void *unused)
{
	muxq_conn_schedule(container_of(alarm, struct muxq_conn, alarm));
}

int muxq_alarm_init(struct muxq_conn *conn)
{
	return muxq_alarms_join(&muxq_host_of(conn->engine)->alarms);
}

/* A long may have too few bits for the whole time, but not for a difference. */
void muxq_alarm_set(struct muxq_conn *conn, unsigned long when)
{
	int64_t ms = muxq_now() / 1000000;

	ms += (long)(when - (unsigned long)ms);
	muxq_alarms_set(&muxq_host_of(conn->engine)->alarms, &conn->alarm,
			ms * 1000000, false);
}

void muxq_alarm_destroy(struct muxq_conn *conn)
{
	muxq_alarms_leave(&muxq_host_of(conn->engine)->alarms, &conn->alarm);
}

/* There is no quota here. */
bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes)
{
	return true;
}

bool muxq_machine_borrow(struct muxq_machine *machine, u32 bytes, u64 overdraft)
{
	return true;
}

void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes)
{
}

s64 muxq_machine_spare(struct muxq_machine *machine)
{
	return INT64_MAX / 2;
}

void muxq_region_free(struct muxq_region *region)
{
	free(region);
}

int muxq_copy_from_process(void *to, u64 address, u32 length)
{
	if (length)
		memcpy(to, (void *)(uintptr_t)address, length);
	return 0;
}

/* Every send is a copy, so no transfer ever has a zerocopy. */
int muxq_zerocopy_send(struct muxq_conn *conn, struct muxq_transfer *transfer)
{
	return -EOPNOTSUPP;
}

bool muxq_zerocopy_done(struct muxq_zerocopy *zerocopy)
{
	return true;
}

void muxq_zerocopy_release(struct muxq_zerocopy *zerocopy)
{
}

static struct muxq_machine *machine_of(struct muxq_port *port)
{
	return &((struct muxq_host *)port->state)->machine;
}

static void turn_and_unlock(struct muxq_engine *engine, bool all)
{
	engine->thread.turn++;
	muxq_engine_turn(engine, all);
	muxq_engine_unlock(engine);
}

static void serve_engine(struct muxq_engine *engine,
			 const struct epoll_event *ready, int count, bool all)
{
	bool locked = all || muxq_engine_pending(engine);

	if (locked)
		muxq_engine_lock(engine);
	for (; count--; ready++) {
		muxq_source source = ready->data.u64;
		struct muxq_conn *conn;

		if (!muxq_is_handle(source) ||
		    muxq_engine_of(engine->machine, source) != engine)
			continue;
		if (!locked)
			muxq_engine_lock(engine);
		locked = true;
		conn = muxq_conn_find(engine, source);
		if (!conn)
			continue;
		if (ready->events & ~(EPOLLIN | EPOLLOUT))
			conn->socket.stops_short = true;
		muxq_conn_wake(conn);
	}
	if (locked)
		turn_and_unlock(engine, all);
}

/* With @all, each socket that is ready now has been visited at the end. */
static void epoll_serve(struct muxq_port *port, bool all)
{
	uint32_t rounds =
		all ? load_relaxed(&port->q->nr_handles) / EPOLL_BATCH : 0;
	struct muxq_host *host = port->state;
	struct epoll_event ready[EPOLL_BATCH];
	int count;

	do {
		count = syscall(SYS_epoll_pwait, host->epoll_fd, ready,
				EPOLL_BATCH, 0, NULL, 0);
		count = max(count, 0);
		for (int i = 0; i < count; i++)
			if (ready[i].data.u64 == DATA_TIMER)
				muxq_alarms_ring(&host->alarms, UINT32_MAX,
						 ring_alarm, NULL);
		for (uint32_t i = 0; i < port->nr_engines; i++)
			serve_engine(host->machine.engines[i], ready, count,
				     all);
	} while (count == EPOLL_BATCH && rounds--);
	if (count == EPOLL_BATCH)
		ring_bell(host);
}

static int epoll_flush(struct muxq_port *port, uint32_t number)
{
	struct muxq_engine *engine = machine_of(port)->engines[number];

	/* No wait is left to hear of sockets that have room again. */
	if (!number && load_relaxed(&port->q->stopped))
		epoll_serve(port, true);
	muxq_engine_lock(engine);
	turn_and_unlock(engine, false);
	return 0;
}

/* In a forked child, the fork may have caught the machine half changed. */
static void epoll_close(struct muxq_port *port)
{
	struct muxq_host *host = port->state;

	if (!muxq_check(port->q)) {
		muxq_machine_destroy(&host->machine);
		muxq_table_free(port->base,
				host->machine.regions.mapping.length);
	}
	muxq_alarms_destroy(&host->alarms, !muxq_check(port->q));
	close(host->bell_fd);
	close(host->epoll_fd);
	free(host);
}

static int epoll_open(struct muxq_port *port, struct muxq_engine_setup *setup,
		      uint32_t threads)
{
	int err = muxq_machine_layout(setup);
	struct muxq_host *host;

	if (err)
		return err;
	host = calloc(1, sizeof(*host));
	if (!host)
		return -ENOMEM;
	port->state = host;
	host->q = port->q;
	err = muxq_alarms_init(&host->alarms);
	host->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	host->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!err && (host->epoll_fd < 0 || host->bell_fd < 0))
		err = -errno;

	port->base = err ? NULL : muxq_table_alloc(setup->map_size);
	if (port->base) {
		/* As on the module, a child gets nobody's messages. */
		madvise(port->base, setup->map_size, MADV_DONTFORK);
		err = muxq_machine_init(&host->machine, port->base, setup,
					port->q->max_sources);
	} else if (!err) {
		err = -ENOMEM;
	}
	for (uint32_t i = 0; i < host->machine.nr_engines; i++)
		host->machine.engines[i]->thread.epoll_fd = host->epoll_fd;
	err = err   ?:
		      muxq_watch_fd(host->epoll_fd, host->bell_fd, EPOLLIN,
				    DATA_BELL);
	err = err   ?:
		      muxq_watch_fd(host->epoll_fd, host->alarms.fd, EPOLLIN,
				    DATA_TIMER);
	err = err ?: muxq_epoll_nest(port->q, host->epoll_fd);
	if (err)
		epoll_close(port);
	return err;
}

static int epoll_attach(struct muxq_port *port, const struct muxq_attach *args)
{
	struct muxq_machine *machine = machine_of(port);
	struct muxq_engine *engine = muxq_engine_of(machine, args->source);
	int err;

	muxq_engine_lock(engine);
	err = muxq_conn_attach(machine, args);
	muxq_engine_unlock(engine);
	return err;
}

static int epoll_add_region(struct muxq_port *port, void *memory, size_t length)
{
	uintptr_t skip = (uintptr_t)memory % getpagesize();
	struct muxq_region *region;

	/* What pinning does first. A kernel before 5.14 refuses even a length of 0. */
	if (madvise((char *)memory - skip, length + skip,
		    MADV_POPULATE_WRITE) &&
	    !madvise(port->base, 0, MADV_POPULATE_WRITE))
		return -EFAULT;
	region = malloc(sizeof(*region));
	if (!region)
		return -ENOMEM;
	region->base = memory;
	region->length = length;
	return muxq_region_insert(&machine_of(port)->regions, region);
}

static void epoll_remove_region(struct muxq_port *port, uint32_t number)
{
	muxq_machine_unregister(machine_of(port), number);
}

const struct muxq_port_ops muxq_epoll_port = {
	.open = epoll_open,
	.close = epoll_close,
	.flush = epoll_flush,
	.serve = epoll_serve,
	.attach = epoll_attach,
	.add_region = epoll_add_region,
	.remove_region = epoll_remove_region,
};
