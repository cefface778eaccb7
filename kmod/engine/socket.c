// SPDX-License-Identifier: GPL-2.0-only
/*
 * An engine's sockets. They are held as sources are, by the inode, and each call
 * takes the file anew. Calls go through sock_recvmsg() and sock_sendmsg(), in a
 * thread of the owner, so security modules see what they would see of its own.
 */
#include <linux/file.h>
#include <linux/net.h>
#include <linux/poll.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "core/selector.h"
#include "core/source.h"
#include "module.h"
#include "socket.h"
#include "transport.h"

#define MUXQ_ROOM_EVENTS (EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND)

static int muxq_socket_wakeup(struct wait_queue_entry *wait, unsigned int mode,
			      int sync, void *key)
{
	struct muxq_conn *conn =
		container_of(wait, struct muxq_conn, socket.wait);

	if (key_to_poll(key) & ~MUXQ_ROOM_EVENTS || !key ||
	    READ_ONCE(conn->sending))
		muxq_conn_schedule(conn);
	return 0;
}

static int muxq_check_socket(const struct muxq_conn *conn, struct file *file,
			     struct socket *sock)
{
	if (!muxq_can_hold_socket(file, sock))
		return -EPERM;
	if (muxq_conn_is_datagram(conn) == (sock->type == SOCK_STREAM))
		return -EPROTOTYPE;
	return READ_ONCE(sock->sk->sk_state) == TCP_LISTEN ? -EINVAL : 0;
}

/* Two engines that read one socket would each get half of its messages. */
static int muxq_socket_hook(struct muxq_conn *conn, wait_queue_head_t *head)
{
	struct wait_queue_entry *wait;
	int err = 0;

	init_waitqueue_func_entry(&conn->socket.wait, muxq_socket_wakeup);
	spin_lock_irq(&head->lock);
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
	if (sock)
		err = muxq_check_socket(conn, file, sock) ?:
			      muxq_socket_hook(conn, &sock->wq.wait);
	else
		err = muxq_transport_attach(conn, file);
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

static void muxq_describe_conn(struct muxq_conn *conn,
			       struct muxq_source_info *info)
{
	info->flags |= MUXQ_INFO_ATTACHED;
	info->fd = conn->socket.fd;
	info->unfinished = conn->in_hand;
	if (conn->in_hand) {
		info->state = MUXQ_SOURCE_UNFINISHED;
		info->age_ms = muxq_ms_since(conn->socket.reported);
	}
	if (conn->stream_ops)
		conn->stream_ops->describe(conn, info);
	else
		muxq_describe_socket(conn->socket.sock, info);
}

/**
 * muxq_engines_describe() - say what a listed source is attached to, if anything
 * @extension: a machine's, with no lock held
 * @info: what the core knows of the source
 *
 * Return: 0 or -EINTR.
 */
int muxq_engines_describe(struct muxq_extension *extension,
			  struct muxq_source_info *info)
{
	struct muxq_host *host = muxq_host(extension);
	struct muxq_engine *engine;
	struct muxq_conn *conn;

	engine = muxq_engine_of(&host->machine, info->source);
	/* The owner can stall its engine, but must not strand a watcher. */
	if (mutex_lock_killable(&engine->mutex))
		return -EINTR;
	conn = READ_ONCE(host->dead) ? NULL :
				       muxq_conn_find(engine, info->source);
	if (conn)
		muxq_describe_conn(conn, info);
	muxq_engine_unlock(engine);
	return 0;
}

void muxq_socket_reset(struct muxq_conn *conn)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);

	if (!file)
		return;
	kernel_connect(sock, (struct sockaddr_unsized *)&nowhere,
		       sizeof(nowhere), O_NONBLOCK);
	muxq_socket_put(sock, file);
}

int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_sender *sender)
{
	struct socket *sock = conn->socket.sock;
	struct file *file = muxq_socket_get(sock);
	struct sockaddr_storage address = {};
	struct msghdr msg = { .msg_name = &address };
	int ret;

	if (!file)
		return -EBADF;
	iov_iter_kvec(&msg.msg_iter, ITER_DEST, buffer, 1, buffer->iov_len);
	ret = sock_recvmsg(sock, &msg, MSG_DONTWAIT | MSG_TRUNC);
	if (!ret && sock->type == SOCK_SEQPACKET &&
	    READ_ONCE(sock->sk->sk_shutdown) & RCV_SHUTDOWN &&
	    skb_queue_empty_lockless(&sock->sk->sk_receive_queue))
		ret = -ESHUTDOWN;
	muxq_socket_put(sock, file);

	memcpy(sender->address, &address, sizeof(sender->address));
	WRITE_ONCE(sender->length, ret < 0 ? 0 : msg.msg_namelen);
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

/**
 * muxq_socket_send_to() - send a datagram to an address
 * @conn: the conn
 * @plain: what to send
 * @address: no longer than a struct muxq_sender
 *
 * Return: a count or a negative errno.
 */
int muxq_socket_send_to(struct muxq_conn *conn, const struct msghdr *plain,
			const struct kvec *address)
{
	struct sockaddr_storage copy = {};
	struct msghdr msg = *plain;

	BUILD_BUG_ON(sizeof(copy) < sizeof(struct muxq_sender));
	memcpy(&copy, address->iov_base, address->iov_len);
	msg.msg_name = &copy;
	msg.msg_namelen = address->iov_len;
	return muxq_socket_sendmsg(conn, &msg);
}
