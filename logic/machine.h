/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The communication machine: a queue's engines, its pool and its regions. The
 * module and the epoll backend both compile this folder; host.h is its way out.
 *
 * Path
 * ====
 *
 * An attached socket is a conn, and belongs to one engine. Its wake-ups put it
 * on that engine's ready list. In a turn (turn.c) the engine runs its
 * instructions, and then visits each ready conn, to let it send and receive. It
 * collects reports on the way, and gives them to the queue in batches. Only threads
 * of the queue's own process take turns: a donated one, or a worker passing by.
 *
 * A socket is drained when another read would find nothing. A conn that has only to
 * wait for its next message is on the fast path, where a visit is one read.
 *
 * Calls and includes go down this list only:
 *
 *   machine, turn
 *   attach, instruction
 *   receive, closing
 *   offload
 *   pressure, deadline
 *   send
 *   tail, input
 *   transfer, datagram, tls
 *   forward, budget, pool
 *   engine, region, frame
 *
 * Memory
 * ======
 *
 * No buffer of the pool ever waits on a peer. Half a message moves to its conn's
 * stash (input.c), and what a socket does not take of a send is copied
 * (transfer.c). Those two come out of the engine's budget, and when that is
 * spent the conns that have held the most for longest are ended (pressure.c).
 *
 * Locks, outermost first
 * ======================
 *
 *   engine->mutex	the engine, its conns and their transfers
 *   a socket's lock	and under it mmap_lock, in the socket's other users
 *   the locks of the queue
 *   engine->table_lock, pool->lock, zerocopy->lock, or the socket's wait queue
 *   lock, and under any of those the queue's spinlock
 *
 * No thread holds two engines' mutexes. One engine names another's conn by its
 * handle, and reaches it by mail or under that engine's table_lock.
 *
 * Lifetimes
 * =========
 *
 * A conn can be scheduled from outside by its wait queue or stream, its alarm, the
 * pool, its zero-copy sends, and other engines through the table. It leaves each
 * under that one's lock before it is freed, and if it is on the ready list by
 * then, it is freed from there.
 *
 * An instruction finds a region under the engine's mutex, and unregistering
 * waits for each mutex. Whatever outlasts the turn holds a reference.
 */
#ifndef _MUXQ_MACHINE_H
#define _MUXQ_MACHINE_H

#include "machine_types.h"

int muxq_machine_layout(struct muxq_engine_setup *setup);
int muxq_machine_init(struct muxq_machine *machine, void *mapping,
		      const struct muxq_engine_setup *setup, u32 max_sources);
void muxq_machine_destroy(struct muxq_machine *machine);
int muxq_machine_unregister(struct muxq_machine *machine, unsigned long number);

#endif /* _MUXQ_MACHINE_H */
