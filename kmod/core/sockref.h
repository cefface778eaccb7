/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping a socket open for the length of a call, given only its inode. */
#ifndef _MUXQ_SOCKREF_H
#define _MUXQ_SOCKREF_H

#include <linux/file.h>
#include <net/sock.h>

#include "compat/compat.h"

/* Returns the socket's file, or NULL if it has been closed. */
static __always_inline struct file *muxq_socket_get(struct socket *sock)
{
	return get_file_active(&sock->file);
}

/*
 * If ours is the last reference, the owner's close() has not lingered, and
 * nothing else should: a worker would stop serving, and a muxer would hold up
 * the fput() of every kernel thread. A time of 0 asks for a reset, so it stays.
 */
static __always_inline void muxq_socket_put(struct socket *sock,
					    struct file *file)
{
	if (likely(muxq_fput_unless_last(file)))
		return;
	if (READ_ONCE(sock->sk->sk_lingertime))
		WRITE_ONCE(sock->sk->sk_lingertime, 1);
	fput(file);
}

#endif /* _MUXQ_SOCKREF_H */
