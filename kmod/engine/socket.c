// SPDX-License-Identifier: GPL-2.0-only
/*
 * An engine's sockets. They are held as sources are, by the inode, and each call
 * takes the file anew. Calls go through sock_recvmsg() and sock_sendmsg(), in a
 * thread of the owner, so security modules see what they would see of its own.
 */
#include <linux/file.h>
#include <linux/net.h>
#include <linux/poll.h>
#include <net/af_unix.h>
#include <net/sock.h>
#include <net/tcp.h>
#include <net/tls.h>

#include "compat/compat.h"
#include "core/watch.h"
#include "socket.h"
#include "transport.h"

#define MUXQ_ROOM_EVENTS (EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND)

static int muxq_socket_wakeup(struct wait_queue_entry *wait, unsigned int mode,
			      int sync, void *key)
{
	struct muxq_conn *conn =
		container_of(wait, struct muxq_conn, socket.wait);

	if (key_to_poll(key) & ~MUXQ_ROOM_EVENTS || !key ||
	    READ_ONCE(conn->output.sending))
		muxq_conn_wake(conn);
	return 0;
}

/* Returns an enum muxq_medium or a negative errno. */
static int muxq_medium_of(struct file *file, struct socket *sock)
{
	if (!muxq_can_hold_socket(file, sock))
		return -EPERM;
	if (sock->sk->sk_family == AF_UNIX) {
		if (sock->type == SOCK_STREAM)
			return MUXQ_MEDIUM_LOCAL_STREAM;
		return sock->type == SOCK_SEQPACKET ?
			       MUXQ_MEDIUM_LOCAL_PACKETS :
			       MUXQ_MEDIUM_LOCAL_DATAGRAMS;
	}
	if (sock->type == SOCK_STREAM && sock->sk->sk_protocol == IPPROTO_TCP)
		return MUXQ_MEDIUM_TCP;
	if (sock->type == SOCK_DGRAM && sock->sk->sk_protocol == IPPROTO_UDP)
		return MUXQ_MEDIUM_UDP;
	return -EPROTONOSUPPORT;
}

static int muxq_socket_watch(struct muxq_conn *conn, struct file *file,
			     struct socket *sock)
{
	int err = 0, medium = muxq_medium_of(file, sock);
	wait_queue_head_t *head = &sock->wq.wait;
	struct wait_queue_entry *wait;

	if (medium < 0)
		return medium;
	conn->medium = medium;
	if (muxq_conn_is_datagram(conn) == (sock->type == SOCK_STREAM))
		return -EPROTOTYPE;
	if (READ_ONCE(sock->sk->sk_state) == TCP_LISTEN)
		return -EINVAL;

	init_waitqueue_func_entry(&conn->socket.wait, muxq_socket_wakeup);
	spin_lock_irq(&head->lock);
	/* Two engines that read one socket would each get half of its messages. */
	list_for_each_entry(wait, &head->head, entry)
		if (wait->func == muxq_socket_wakeup)
			err = -EEXIST;
	if (!err)
		__add_wait_queue(head, &conn->socket.wait);
	spin_unlock_irq(&head->lock);
	return err;
}

int muxq_socket_attach(struct muxq_conn *conn, int fd)
{
	struct file *file = fget(fd);
	struct socket *sock;
	int err;

	if (!file)
		return -EBADF;
	conn->socket.fd = fd;
	sock = sock_from_file(file);
	err = sock ? muxq_socket_watch(conn, file, sock) :
		     muxq_transport_attach(conn, file);
	if (sock && !err) {
		ihold(SOCK_INODE(sock));
		conn->socket.sock = sock;
	}
	fput(file);
	return err;
}

void muxq_socket_detach(struct muxq_conn *conn)
{
	struct socket *sock = conn->socket.sock;

	remove_wait_queue(&sock->wq.wait, &conn->socket.wait);
	iput(SOCK_INODE(sock));
}

/* Calls @op with the socket kept open. Returns its result, or -EBADF. */
static int muxq_with_socket(struct muxq_conn *conn,
			    int (*op)(struct socket *sock))
{
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);
	int ret;

	if (!file)
		return -EBADF;
	ret = op(sock);
	muxq_socket_put(sock, file);
	return ret;
}

static int muxq_ended(struct socket *sock)
{
	return sock_error(sock->sk) ?:
		       !!(READ_ONCE(sock->sk->sk_shutdown) & RCV_SHUTDOWN);
}

int muxq_socket_ended(struct muxq_conn *conn)
{
	return muxq_with_socket(conn, muxq_ended);
}

/* As SIOCOUTQ. */
static int muxq_undelivered(struct socket *sock)
{
	struct sock *sk = sock->sk;

	if (sk->sk_protocol != IPPROTO_TCP)
		return sk_wmem_alloc_get(sk);
	if (BIT(inet_sk_state_load(sk)) & (TCPF_SYN_SENT | TCPF_SYN_RECV))
		return 0;
	return READ_ONCE(tcp_sk(sk)->write_seq) -
	       READ_ONCE(tcp_sk(sk)->snd_una);
}

u32 muxq_socket_undelivered(struct muxq_conn *conn)
{
	int ret = muxq_with_socket(conn, muxq_undelivered);

	return max(ret, 0);
}

int muxq_socket_has_room(struct muxq_conn *conn)
{
	struct file *file = fget(conn->socket.fd);
	int ret = -EBADF;

	if (!file)
		return ret;
	if (sock_from_file(file) == conn->socket.sock)
		ret = !!(vfs_poll(file, NULL) &
			 (EPOLLOUT | EPOLLERR | EPOLLHUP));
	fput(file);
	return ret;
}

static int muxq_send_fin(struct socket *sock)
{
	struct sock *sk = sock->sk;
	const struct tcp_ulp_ops *ulp;
	bool too_soon;

	lock_sock(sk);
	ulp = sk_is_tcp(sk) ? inet_csk(sk)->icsk_ulp_ops : NULL;
	too_soon = ulp && !strcmp(ulp->name, "tls") &&
		   sk->sk_state != TCP_CLOSE &&
		   tls_get_ctx(sk)->partially_sent_record;
	release_sock(sk);
	return too_soon ? -EAGAIN : kernel_sock_shutdown(sock, SHUT_WR);
}

bool muxq_socket_shutdown(struct muxq_conn *conn)
{
	return muxq_with_socket(conn, muxq_send_fin) != -EAGAIN;
}

static int muxq_disconnect(struct socket *sock)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (kernel_connect(sock, (struct sockaddr_unsized *)&nowhere,
			   sizeof(nowhere), O_NONBLOCK))
		sock_no_linger(sock->sk);
	return 0;
}

void muxq_socket_reset(struct muxq_conn *conn)
{
	muxq_with_socket(conn, muxq_disconnect);
}

/*
 * To a read, an empty packet and the end look alike, so the queue is asked first.
 * Returns 0 if there is a packet or an error to read.
 */
static int muxq_packet_state(struct socket *sock)
{
	struct sock *sk = sock->sk;
	bool ended;

	/* A peer adds its last packet before it takes this lock to shut us down. */
	unix_state_lock(sk);
	ended = sk->sk_shutdown & RCV_SHUTDOWN;
	unix_state_unlock(sk);
	if (!skb_queue_empty_lockless(&sk->sk_receive_queue) ||
	    READ_ONCE(sk->sk_err) || READ_ONCE(sk->sk_state) != TCP_ESTABLISHED)
		return 0;
	return ended ? -ESHUTDOWN : -EAGAIN;
}

int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_envelope *envelope)
{
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);
	bool tcp = conn->medium == MUXQ_MEDIUM_TCP;
	struct msghdr msg = {};
	int ret = 0;

	if (!file)
		return -EBADF;
	if (conn->medium == MUXQ_MEDIUM_LOCAL_PACKETS)
		ret = muxq_packet_state(sock);
	if (ret || !buffer) {
		muxq_socket_put(sock, file);
		return ret ?: -EAGAIN;
	}

	msg.msg_name = &envelope->name;
	/* Never for a unix socket, which cannot pass files to the kernel. */
	if (tcp || conn->medium == MUXQ_MEDIUM_UDP) {
		msg.msg_control = envelope->control;
		msg.msg_controllen = sizeof(envelope->control);
	}
	iov_iter_kvec(&msg.msg_iter, ITER_DEST, buffer, 1, buffer->iov_len);
	ret = sock_recvmsg(sock, &msg,
			   MSG_DONTWAIT | envelope->flags |
				   (tcp ? 0 : MSG_TRUNC));
	muxq_socket_put(sock, file);

	envelope->name_length = msg.msg_namelen;
	if (tcp || conn->medium == MUXQ_MEDIUM_UDP)
		envelope->control_length =
			sizeof(envelope->control) - msg.msg_controllen;
	else
		envelope->lost_files = msg.msg_flags & MSG_CTRUNC;
	return muxq_socket_result(conn, ret);
}

/**
 * muxq_send_unix_datagram() - send where the receiver's queue can fill up too
 * @file: of the socket
 * @sock: the socket
 * @msg: what to send
 *
 * Return: a count or a negative errno.
 */
int muxq_send_unix_datagram(struct file *file, struct socket *sock,
			    struct msghdr *msg)
{
	int ret;

	/* A send that finds it full wakes its own socket, and so would spin. */
	if (!msg->msg_namelen &&
	    !(vfs_poll(file, NULL) & (EPOLLOUT | EPOLLERR | EPOLLHUP)))
		return -EAGAIN;
	ret = sock_sendmsg(sock, msg);
	/* Nothing would wake us when that one receiver has room. */
	return ret == -EAGAIN && msg->msg_namelen ? -ENOBUFS : ret;
}

/**
 * muxq_socket_sendmsg() - send on a conn's socket, if that is still open
 * @conn: the conn
 * @msg: with MSG_DONTWAIT and MSG_NOSIGNAL
 *
 * Return: a count or a negative errno.
 */
int muxq_socket_sendmsg(struct muxq_conn *conn, struct msghdr *msg)
{
	return muxq_send_on(conn, msg, msg->msg_ubuf);
}

int muxq_socket_send_to(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length,
			struct muxq_envelope *envelope)
{
	struct msghdr msg = {
		.msg_name = &envelope->name,
		.msg_namelen = envelope->name_length,
		.msg_control = envelope->control,
		.msg_controllen = envelope->control_length,
		.msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | envelope->flags,
	};

	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, parts, nr_parts, length);
	return muxq_socket_sendmsg(conn, &msg);
}
