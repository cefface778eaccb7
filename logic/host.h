/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the logic asks of its host: kmod/engine in the module, and libshim/engine
 * on the epoll backend. Each has an <engine/base.h> with the kernel's types and
 * primitives, and with muxq_clock() and muxq_ticks(), its time and its unit.
 *
 * Socket calls never block, and return a count or a negative errno.
 */
#ifndef _MUXQ_HOST_H
#define _MUXQ_HOST_H

#include <engine/base.h>

struct muxq_conn;
struct muxq_engine;
struct muxq_machine;
struct muxq_region;
struct muxq_transfer;
struct muxq_zerocopy;

/* The host's part of an engine. It starts zeroed, and ends after the conns. */
void muxq_thread_init(struct muxq_thread *thread);
void muxq_thread_destroy(struct muxq_thread *thread);
/* Finds a thread to give the engine a turn. Called in any context. */
void muxq_engine_wake(struct muxq_engine *engine);
/* Puts the engine's reports in the queue, and sets nr_reports to 0. */
void muxq_engine_publish(struct muxq_engine *engine);

/* The user's quota of memory, which a borrower may pass by @overdraft. */
bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes);
bool muxq_machine_borrow(struct muxq_machine *machine, u32 bytes,
			 u64 overdraft);
void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes);
/* What is left of it, which is negative during an overdraft. */
s64 muxq_machine_spare(struct muxq_machine *machine);

void muxq_region_free(struct muxq_region *region);
/* Returns 0 or -EFAULT. */
int muxq_copy_from_process(void *to, u64 address, u32 length);

/* Each conn has one alarm, which schedules it. Setting it never makes it later. */
int muxq_alarm_init(struct muxq_conn *conn);
void muxq_alarm_set(struct muxq_conn *conn, unsigned long when);
void muxq_alarm_destroy(struct muxq_conn *conn);

/* Sets the conn's medium. From here until the detach, its socket wakes it. */
int muxq_socket_attach(struct muxq_conn *conn, int fd);
void muxq_socket_detach(struct muxq_conn *conn);
/* Returns the socket's error, or else 1 if its peer will send no more, or 0. */
int muxq_socket_ended(struct muxq_conn *conn);
/* A measure of what the peer has yet to take. For TCP it is bytes, and the FIN. */
u32 muxq_socket_undelivered(struct muxq_conn *conn);
/*
 * Returns 1 if a write would not wait, or else 0, and then the conn is woken when
 * that changes. Returns -EBADF if the fd of the attach no longer leads to the socket.
 */
int muxq_socket_has_room(struct muxq_conn *conn);
/*
 * Ends the output of a stream, and returns true. But kernel TLS counts a record as
 * sent before TCP has it all, and then it is too soon.
 */
bool muxq_socket_shutdown(struct muxq_conn *conn);
/* For TCP: drops what has yet to be sent. Under kernel TLS, only the close can do that. */
void muxq_socket_reset(struct muxq_conn *conn);

/* What goes with a datagram, or with a record of TLS. */
struct muxq_envelope {
	struct sockaddr_storage name;
	u64 control[24];
	u32 name_length, control_length;
	int flags; /* MSG_PEEK or MSG_MORE */
	bool lost_files;
};

/*
 * Returns a datagram's whole length, even if it was more; or -ESHUTDOWN at the end. With
 * no @buffer it takes no packet, and returns -EAGAIN if there is one.
 */
int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_envelope *envelope);
int muxq_socket_send_to(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length,
			struct muxq_envelope *envelope);
/*
 * <engine/socket.h> has the two calls that each message makes.
 *
 * muxq_socket_receive() sets *@drained if it knows that another call would find
 * nothing, and *@lost_files, unless that is NULL, if it had to close files that
 * came with the bytes. muxq_socket_send() may send more than @length on a stream,
 * if the parts hold more.
 */

/* Sends some more of a transfer, and may set its zerocopy. */
int muxq_zerocopy_send(struct muxq_conn *conn, struct muxq_transfer *transfer);
/* Nothing more will be sent. The conn gets a visit when the pages are back. */
bool muxq_zerocopy_done(struct muxq_zerocopy *zerocopy);
void muxq_zerocopy_release(struct muxq_zerocopy *zerocopy);

#endif /* _MUXQ_HOST_H */
