/* SPDX-License-Identifier: GPL-2.0-only */
/* The socket calls that each message makes. logic/host.h says what they do. */
#ifndef _MUXQ_SOCKET_H
#define _MUXQ_SOCKET_H

#include <linux/file.h>
#include <linux/sched/signal.h>
#include <net/inet_connection_sock.h>
#include <net/sock.h>

#include "core/sockref.h"
#include "logic/conn.h"

int muxq_socket_sendmsg(struct muxq_conn *conn, struct msghdr *msg);
int muxq_send_unix_datagram(struct file *file, struct socket *sock,
			    struct msghdr *msg);

/*
 * After a short read. Only bare TCP can say so without another call: other
 * streams, and protocols on top of TCP, also stop short at their own boundaries.
 */
static inline bool muxq_socket_drained(const struct sock *sk)
{
	return sk->sk_protocol == IPPROTO_TCP &&
	       !READ_ONCE(inet_csk(sk)->icsk_ulp_ops) &&
	       skb_queue_empty_lockless(&sk->sk_receive_queue) &&
	       !READ_ONCE(sk->sk_err) &&
	       !(READ_ONCE(sk->sk_shutdown) & RCV_SHUTDOWN);
}

/* A pending signal can make even a call that must not block give up early. */
static __always_inline int muxq_socket_result(struct muxq_conn *conn, int ret)
{
	if (likely(ret >= 0) || !signal_pending(current) ||
	    (ret != -EINTR && ret != -ERESTARTSYS && ret != -EAGAIN))
		return ret;
	muxq_conn_schedule(conn);
	return -EAGAIN;
}

static __always_inline int muxq_socket_receive(struct muxq_conn *conn,
					       struct kvec *parts, u32 nr_parts,
					       u32 length, bool *drained,
					       bool *lost_files)
{
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);
	struct msghdr *msg = &conn->engine->thread.in;
	int ret;

	if (unlikely(!file))
		return -EBADF;
	iov_iter_kvec(&msg->msg_iter, ITER_DEST, parts, nr_parts, length);
	if (lost_files)
		msg->msg_flags = 0;
	ret = sock_recvmsg(sock, msg, MSG_DONTWAIT);
	if (lost_files)
		*lost_files = conn->medium != MUXQ_MEDIUM_TCP &&
			      msg->msg_flags & MSG_CTRUNC;
	*drained = (u32)ret < length && muxq_socket_drained(sock->sk);
	muxq_socket_put(sock, file);
	return muxq_socket_result(conn, ret);
}

static __always_inline int muxq_send_on(struct muxq_conn *conn,
					struct msghdr *msg, bool zerocopy)
{
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);
	int ret = -EOPNOTSUPP;

	if (unlikely(!file))
		return -EBADF;
	if (unlikely(conn->medium == MUXQ_MEDIUM_LOCAL_DATAGRAMS))
		ret = muxq_send_unix_datagram(file, sock, msg);
	else if (!zerocopy || test_bit(SOCK_SUPPORT_ZC, &sock->flags))
		ret = sock_sendmsg(sock, msg);
	muxq_socket_put(sock, file);
	return muxq_socket_result(conn, ret);
}

static __always_inline int muxq_socket_send(struct muxq_conn *conn,
					    struct kvec *parts, u32 nr_parts,
					    u32 length)
{
	struct msghdr *msg = &conn->engine->thread.out;

	/* A protocol may have changed them. */
	msg->msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL;
	iov_iter_kvec(&msg->msg_iter, ITER_SOURCE, parts, nr_parts, length);
	return muxq_send_on(conn, msg, false);
}

#endif /* _MUXQ_SOCKET_H */
