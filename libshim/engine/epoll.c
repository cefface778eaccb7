// SPDX-License-Identifier: MIT
/*
 * The host of the logic in kmod/engine where there is no module. Whoever writes
 * an instruction, or claims a socket's wake-up, gives its engine a turn. Work
 * that is left over comes back through a hidden source.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "port.h"
#include "socket.h"

struct host {
	struct muxq_machine machine;
	struct muxq *q;
	muxq_source leftovers;
};

static struct host *host_of(struct muxq_machine *machine)
{
	return container_of(machine, struct host, machine);
}

void muxq_engine_wake(struct muxq_engine *engine)
{
	struct host *host = host_of(engine->machine);

	muxq_hook_notify(host->q, host->leftovers, false);
}

void muxq_engine_publish(struct muxq_engine *engine)
{
	if (engine->nr_reports)
		muxq_epoll_report(host_of(engine->machine)->q, engine->reports,
				  engine->nr_reports);
	engine->nr_reports = 0;
}

bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes)
{
	return true;
}

void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes)
{
}

void muxq_region_free(struct muxq_region *region)
{
	free(region);
}

static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value = 0;

	getsockopt(fd, SOL_SOCKET, name, &value, &size);
	return value;
}

/* The queue has checked the fd, and watches it. */
int muxq_socket_attach(struct muxq_conn *conn, int fd)
{
	conn->socket = (struct muxq_socket){
		.fd = fd,
		.family = socket_option(fd, SO_DOMAIN),
		.type = socket_option(fd, SO_TYPE),
	};
	if (muxq_conn_is_datagram(conn) == (conn->socket.type == SOCK_STREAM))
		return -EPROTOTYPE;
	return socket_option(fd, SO_ACCEPTCONN) ? -EINVAL : 0;
}

void muxq_socket_detach(struct muxq_conn *conn)
{
}

/* Only zero-copy needs this. */
void muxq_socket_reset(struct muxq_conn *conn)
{
}

/* The raw calls are no cancellation points. */
static int socket_call(long number, struct muxq_conn *conn, struct msghdr *msg,
		       int flags)
{
	int ret;

	do {
		ret = muxq_result(syscall(number, conn->socket.fd, msg,
					  flags | MSG_DONTWAIT));
	} while (ret == -EINTR);
	return ret;
}

int muxq_socket_receive(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length, bool *dry)
{
	struct msghdr msg = { .msg_iov = parts, .msg_iovlen = nr_parts };

	return socket_call(SYS_recvmsg, conn, &msg, 0);
}

/* An empty message and the end look alike. */
static bool has_ended(struct muxq_conn *conn)
{
	struct pollfd pfd = { .fd = conn->socket.fd, .events = POLLRDHUP };
	struct timespec now = {};
	struct msghdr msg = {};

	return conn->socket.type == SOCK_SEQPACKET &&
	       syscall(SYS_ppoll, &pfd, 1, &now, NULL, 0) == 1 &&
	       !socket_call(SYS_recvmsg, conn, &msg, MSG_PEEK | MSG_TRUNC);
}

int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_sender *sender)
{
	struct msghdr msg = {
		.msg_name = sender->address,
		.msg_namelen = sizeof(sender->address),
		.msg_iov = buffer,
		.msg_iovlen = 1,
	};
	int ret = socket_call(SYS_recvmsg, conn, &msg, MSG_TRUNC);

	sender->length = ret < 0 ? 0 : msg.msg_namelen;
	return !ret && has_ended(conn) ? -ESHUTDOWN : ret;
}

int muxq_socket_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		     u32 length, const struct kvec *address)
{
	struct msghdr msg = {
		.msg_name = address ? address->iov_base : NULL,
		.msg_namelen = address ? address->iov_len : 0,
		.msg_iov = parts,
		.msg_iovlen = nr_parts,
	};
	int ret = socket_call(SYS_sendmsg, conn, &msg, MSG_NOSIGNAL);

	/* Nothing would wake us when that one receiver has room. */
	if (ret == -EAGAIN && msg.msg_name && conn->socket.family == AF_UNIX &&
	    conn->socket.type == SOCK_DGRAM)
		return -ENOBUFS;
	return ret;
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
	return &((struct host *)port->state)->machine;
}

static int epoll_flush(struct muxq_port *port, uint32_t number)
{
	struct muxq_engine *engine = machine_of(port)->engines[number];

	muxq_engine_lock(engine);
	muxq_engine_turn(engine);
	muxq_engine_unlock(engine);
	return 0;
}

static void epoll_wake(struct muxq_port *port, muxq_source source)
{
	struct muxq_engine *engine = muxq_engine_of(machine_of(port), source);
	struct muxq_conn *conn;

	muxq_engine_lock(engine);
	conn = muxq_conn_find(engine, source);
	if (conn)
		muxq_conn_schedule(conn);
	muxq_engine_turn(engine);
	muxq_engine_unlock(engine);
}

static bool leftovers_claim(struct muxq *q, struct muxq_hook *hook,
			    struct muxq_event *event)
{
	struct muxq_machine *machine = machine_of(q->port);

	for (uint32_t i = 0; i < machine->nr_engines; i++)
		if (muxq_engine_pending(machine->engines[i]))
			epoll_flush(q->port, i);
	return false;
}

static void leftovers_destroy(struct muxq *q, struct muxq_hook *hook)
{
	free(hook);
}

static const struct muxq_hook_ops leftovers_ops = {
	.hidden = true,
	.claim = leftovers_claim,
	.destroy = leftovers_destroy,
};

static int add_leftovers(struct host *host)
{
	struct muxq_hook *hook = malloc(sizeof(*hook));
	int err;

	if (!hook)
		return -ENOMEM;
	hook->ops = &leftovers_ops;
	err = muxq_hook_add(host->q, MUXQ_NO_FD, hook, 0, &host->leftovers);
	if (err)
		free(hook);
	return err;
}

static void host_free(struct host *host)
{
	muxq_machine_destroy(&host->machine);
	muxq_table_free(host->machine.mapping.base,
			host->machine.mapping.length);
	free(host);
}

static int epoll_open(struct muxq_port *port, struct muxq_engine_setup *setup,
		      uint32_t threads)
{
	int err = muxq_machine_layout(setup);
	struct host *host;

	if (err)
		return err;
	host = calloc(1, sizeof(*host));
	port->base = host ? muxq_table_alloc(setup->map_size) : NULL;
	if (!port->base) {
		free(host);
		return -ENOMEM;
	}
	host->q = port->q;
	port->state = host;
	err = muxq_machine_init(&host->machine, port->base, setup, port->q->max_sources) ?:
		      add_leftovers(host);
	if (err)
		host_free(host);
	return err;
}

/* In a forked child, the fork may have caught the machine half changed. */
static void epoll_close(struct muxq_port *port)
{
	if (muxq_check(port->q))
		return;
	muxq_machine_clear(machine_of(port));
	host_free(port->state);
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

	/* This fails for memory that is not mapped, and does nothing else. */
	if (syscall(SYS_msync, (char *)memory - skip, length + skip, MS_ASYNC))
		return -EFAULT;
	region = malloc(sizeof(*region));
	if (!region)
		return -ENOMEM;
	region->base = memory;
	region->length = length;
	return muxq_region_insert(machine_of(port), region);
}

static void epoll_remove_region(struct muxq_port *port, uint32_t number)
{
	muxq_region_remove(machine_of(port), number);
}

const struct muxq_port_ops muxq_epoll_port = {
	.open = epoll_open,
	.close = epoll_close,
	.flush = epoll_flush,
	.attach = epoll_attach,
	.add_region = epoll_add_region,
	.remove_region = epoll_remove_region,
	.wake = epoll_wake,
};
