// SPDX-License-Identifier: MIT
/*
 * The engine's sockets on the epoll backend. They are known by their fds, and an fd
 * that has been closed may be another connection's by now. So each turn first checks
 * that it still leads to the same socket.
 */
#include <linux/sockios.h>
#include <search.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "socket.h"

#define TLS_SETTLE_MS 80

/* Every attached socket of the process, by its cookie. */
static pthread_mutex_t attached_lock = PTHREAD_MUTEX_INITIALIZER;
static void *attached;

static void forget_attached(void)
{
	pthread_mutex_init(&attached_lock, NULL);
	attached = NULL;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_attached);
}

static int by_cookie(const void *left, const void *right)
{
	const struct muxq_socket *a = left, *b = right;

	return (a->cookie > b->cookie) - (a->cookie < b->cookie);
}

static void note_detached(struct muxq_socket *socket)
{
	pthread_mutex_lock(&attached_lock);
	tdelete(socket, &attached, by_cookie);
	pthread_mutex_unlock(&attached_lock);
}

static int option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value = 0;

	getsockopt(fd, SOL_SOCKET, name, &value, &size);
	return value;
}

static u64 cookie_of(int fd)
{
	socklen_t size = sizeof(u64);
	u64 cookie = 0;

	getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size);
	return cookie;
}

/* Returns -1, on which every call fails with EBADF, if the socket has been closed. */
static int fd_of(struct muxq_conn *conn)
{
	struct muxq_socket *socket = &conn->socket;

	if (socket->checked != conn->engine->thread.turn &&
	    cookie_of(socket->fd) != socket->cookie)
		return -1;
	socket->checked = conn->engine->thread.turn;
	return socket->fd;
}

int muxq_watch_fd(int epoll_fd, int fd, uint32_t events, uint64_t data)
{
	struct epoll_event event = { events | EPOLLET, { .u64 = data } };
	int err = muxq_result(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event));

	/* A socket that was detached while its fd was closed is still there. */
	if (err == -EEXIST)
		err = muxq_result(
			epoll_ctl(epoll_fd, EPOLL_CTL_MOD, fd, &event));
	return err;
}

int muxq_socket_attach(struct muxq_conn *conn, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err, type = option(fd, SO_TYPE);
	struct muxq_socket **found;

	if (muxq_conn_is_datagram(conn) == (type == SOCK_STREAM))
		return -EPROTOTYPE;
	if (option(fd, SO_ACCEPTCONN))
		return -EINVAL;
	/* muxq_socket_prepare() has refused the other families and protocols. */
	if (option(fd, SO_DOMAIN) != AF_UNIX)
		conn->medium = type == SOCK_STREAM ? MUXQ_MEDIUM_TCP :
						     MUXQ_MEDIUM_UDP;
	else if (type == SOCK_STREAM)
		conn->medium = MUXQ_MEDIUM_LOCAL_STREAM;
	else if (type == SOCK_SEQPACKET)
		conn->medium = MUXQ_MEDIUM_LOCAL_PACKETS;
	else
		conn->medium = MUXQ_MEDIUM_LOCAL_DATAGRAMS;
	conn->socket =
		(struct muxq_socket){ .fd = fd, .cookie = cookie_of(fd) };
	conn->socket.tls = conn->tls.flags &
			   (MUXQ_ATTACH_TLS_RX | MUXQ_ATTACH_TLS_TX);
	conn->socket.stops_short = conn->medium != MUXQ_MEDIUM_TCP ||
				   conn->socket.tls;

	/* Two engines that read one socket would each get half of its messages. */
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&attached_lock);
	found = tsearch(&conn->socket, &attached, by_cookie);
	err = !found ? -ENOMEM : *found != &conn->socket ? -EEXIST : 0;
	pthread_mutex_unlock(&attached_lock);
	if (err)
		return err;
	err = muxq_watch_fd(conn->engine->thread.epoll_fd, fd,
			    EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP,
			    conn->handle);
	if (err)
		note_detached(&conn->socket);
	return err;
}

void muxq_socket_detach(struct muxq_conn *conn)
{
	epoll_ctl(conn->engine->thread.epoll_fd, EPOLL_CTL_DEL, fd_of(conn),
		  NULL);
	note_detached(&conn->socket);
}

/* The raw calls are no cancellation points. */
static int poll_now(int fd)
{
	struct pollfd pfd = { .fd = fd,
			      .events = POLLIN | POLLOUT | POLLRDHUP };
	struct timespec now = {};

	while (syscall(SYS_ppoll, &pfd, 1, &now, NULL, 0) < 0 && errno == EINTR)
		;
	return pfd.revents;
}

static int call(long number, struct muxq_conn *conn, struct msghdr *msg,
		int flags)
{
	int ret;

	do {
		ret = muxq_result(syscall(number, fd_of(conn), msg,
					  flags | MSG_DONTWAIT));
	} while (ret == -EINTR);
	return ret;
}

int muxq_socket_ended(struct muxq_conn *conn)
{
	int fd = fd_of(conn);

	if (fd < 0)
		return -EBADF;
	return -option(fd, SO_ERROR) ?: !!(poll_now(fd) & POLLRDHUP);
}

int muxq_socket_has_room(struct muxq_conn *conn)
{
	int fd = fd_of(conn);

	return fd < 0 ? -EBADF :
			!!(poll_now(fd) & (POLLOUT | POLLERR | POLLHUP));
}

u32 muxq_socket_undelivered(struct muxq_conn *conn)
{
	int bytes = 0;

	ioctl(fd_of(conn), SIOCOUTQ, &bytes);
	return bytes;
}

/* TLS does not say what it holds, but passes that on as soon as TCP has room. */
bool muxq_socket_shutdown(struct muxq_conn *conn)
{
	struct muxq_socket *socket = &conn->socket;

	if (socket->tls && !(poll_now(fd_of(conn)) & POLLHUP)) {
		if (muxq_socket_undelivered(conn) || !socket->busy)
			socket->busy = muxq_clock();
		if (muxq_clock() - socket->busy < TLS_SETTLE_MS)
			return false;
	}
	shutdown(fd_of(conn), SHUT_WR);
	return true;
}

void muxq_socket_reset(struct muxq_conn *conn)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct linger none = { .l_onoff = 1 };

	if (syscall(SYS_connect, fd_of(conn), &nowhere, sizeof(nowhere)))
		setsockopt(fd_of(conn), SOL_SOCKET, SO_LINGER, &none,
			   sizeof(none));
}

int muxq_socket_receive(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length, bool *drained,
			bool *lost_files)
{
	struct msghdr msg = { .msg_iov = parts, .msg_iovlen = nr_parts };
	int ret = call(SYS_recvmsg, conn, &msg, 0);

	if (ret > 0)
		*drained = (u32)ret < length && !conn->socket.stops_short;
	if (lost_files)
		*lost_files = conn->medium != MUXQ_MEDIUM_TCP &&
			      msg.msg_flags & MSG_CTRUNC;
	return ret;
}

/*
 * Once the peer has closed, an empty packet and the end look alike, but for the time
 * stamp that only a packet has. That fills the room, so no file can be received.
 */
static int receive_last_packets(struct muxq_conn *conn, struct msghdr *msg,
				int flags)
{
	uint64_t stamp[CMSG_SPACE(sizeof(struct timeval)) / sizeof(uint64_t)];
	int ret, fd = fd_of(conn);

	msg->msg_control = stamp;
	msg->msg_controllen = CMSG_SPACE(sizeof(struct timeval));
	setsockopt(fd, SOL_SOCKET, SO_TIMESTAMP, &(int){ 1 }, sizeof(int));
	ret = call(SYS_recvmsg, conn, msg, flags);
	setsockopt(fd, SOL_SOCKET, SO_TIMESTAMP, &(int){ 0 }, sizeof(int));
	msg->msg_control = NULL;
	return !ret && !msg->msg_controllen ? -ESHUTDOWN : ret;
}

int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_envelope *envelope)
{
	bool tcp = conn->medium == MUXQ_MEDIUM_TCP;
	bool inet = tcp || conn->medium == MUXQ_MEDIUM_UDP;
	struct msghdr msg = {};
	int ret, events = POLLIN;

	if (conn->medium == MUXQ_MEDIUM_LOCAL_PACKETS && fd_of(conn) >= 0)
		events = poll_now(fd_of(conn)) & ~POLLOUT;
	if (!buffer) {
		/* A peek would take the error from the socket. */
		if ((events & (POLLRDHUP | POLLERR)) == POLLRDHUP &&
		    receive_last_packets(conn, &msg, MSG_PEEK) == -ESHUTDOWN)
			return -ESHUTDOWN;
		return -EAGAIN;
	}
	if (!events)
		return -EAGAIN;

	msg = (struct msghdr){
		.msg_name = &envelope->name,
		.msg_namelen = sizeof(envelope->name),
		.msg_iov = buffer,
		.msg_iovlen = 1,
		.msg_control = inet ? envelope->control : NULL,
		.msg_controllen = inet ? sizeof(envelope->control) : 0,
	};
	ret = events & POLLRDHUP ? receive_last_packets(conn, &msg, MSG_TRUNC) :
				   call(SYS_recvmsg, conn, &msg,
					tcp ? envelope->flags : MSG_TRUNC);
	envelope->name_length = msg.msg_namelen;
	if (inet)
		envelope->control_length = msg.msg_controllen;
	else
		envelope->lost_files = msg.msg_flags & MSG_CTRUNC;
	return ret;
}

int muxq_socket_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		     u32 length)
{
	struct msghdr msg = { .msg_iov = parts, .msg_iovlen = nr_parts };

	return call(SYS_sendmsg, conn, &msg, MSG_NOSIGNAL);
}

int muxq_socket_send_to(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length,
			struct muxq_envelope *envelope)
{
	struct msghdr msg = {
		.msg_name = &envelope->name,
		.msg_namelen = envelope->name_length,
		.msg_iov = parts,
		.msg_iovlen = nr_parts,
		.msg_control = envelope->control,
		.msg_controllen = envelope->control_length,
	};
	int ret = call(SYS_sendmsg, conn, &msg, MSG_NOSIGNAL | envelope->flags);

	/* Nothing would wake us when that one receiver has room. */
	if (ret == -EAGAIN && conn->medium == MUXQ_MEDIUM_LOCAL_DATAGRAMS)
		return -ENOBUFS;
	return ret;
}
