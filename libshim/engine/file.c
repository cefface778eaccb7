// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "rings.h"
#include "sigpipe.h"

/* Other work is served after so much. */
#define BYTES_PER_CLAIM (2 << 20)
/* sendfile() gives TCP so much at a time, which would leave a short segment after each. */
#define BYTES_PER_SPLICE (64 << 10)

struct muxq_file_send {
	LIST_ENTRY(muxq_file_send) link;
	int fd; /* a duplicate */
	off64_t offset;
	uint64_t left;
};

static void file_free(struct muxq_file_send *send)
{
	int cancel = muxq_cancel_disable();

	close(send->fd);
	muxq_cancel_restore(cancel);
	free(send);
}

/* Makes @draft send the file that @part names, until muxq_file_end(). */
int muxq_file_begin(struct muxq *q, struct muxq_link *link,
		    struct muxq_draft *draft, const struct iovec *part)
{
	const struct muxq_file *file = part->iov_base;
	struct muxq_file_send *send;
	struct stat64 st;
	int err, fd;

	if (!file || part->iov_len != sizeof(*file))
		return -EINVAL;
	if (file->fd != (int)file->fd)
		return -EBADF;
	if (fstat64(file->fd, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -EINVAL;
	if (file->offset > (uint64_t)st.st_size ||
	    file->length > st.st_size - file->offset)
		return -ERANGE;
	if (!file->length) {
		draft->flags &= ~MUXQ_INSTRUCTION_FILE;
		return 0;
	}
	send = malloc(sizeof(*send));
	if (!send)
		return -ENOMEM;
	*send = (struct muxq_file_send){
		.fd = muxq_result(
			fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
		.offset = file->offset,
		.left = file->length,
	};

	/* The lock keeps the source from closing, and so its fd open. */
	pthread_mutex_lock(&q->lock);
	fd = load_relaxed(&link->fd);
	err = MIN(send->fd, 0) ?: muxq_check_attached(q, draft->source);
	if (!err && fd < 0)
		err = -ENOENT;
	if (!err && !link->nonblocking)
		err = muxq_result(
			fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK));
	if (!err) {
		link->nonblocking = true;
		LIST_INSERT_HEAD(&link->files, send, link);
	}
	pthread_mutex_unlock(&q->lock);

	if (err)
		file_free(send);
	else
		draft->operand = (uintptr_t)send;
	return err;
}

/* A send that fails in the engine is freed with its link, as is any once that has ended. */
void muxq_file_end(struct muxq *q, muxq_source source, uint64_t operand)
{
	struct muxq_file_send *send = (void *)(uintptr_t)operand;
	bool listed;

	pthread_mutex_lock(&q->lock);
	listed = send && !muxq_check_attached(q, source) &&
		 load_relaxed(&muxq_link_of(q, source)->fd) >= 0;
	if (listed)
		LIST_REMOVE(send, link);
	pthread_mutex_unlock(&q->lock);
	if (listed)
		file_free(send);
}

/* Under the queue's lock, or when it closes. No more can be added after this. */
void muxq_files_free(struct muxq_link *link)
{
	struct muxq_file_send *send;

	store_relaxed(&link->fd, -1);
	link->nonblocking = false;
	while ((send = LIST_FIRST(&link->files))) {
		LIST_REMOVE(send, link);
		file_free(send);
	}
}

static bool cork(int fd, int on)
{
	return !setsockopt(fd, IPPROTO_TCP, TCP_CORK, &on, sizeof(on));
}

/* MUXQ_REPORT_ROOM. The source cannot close before the answer. */
void muxq_file_write(struct muxq_port *port, struct muxq_link *link,
		     uint64_t operand)
{
	struct muxq_file_send *send = (void *)(uintptr_t)operand;
	struct muxq_draft draft = { link->source, COOKIE_QUIET,
				    .op = MUXQ_OP_WROTE };
	int ret, size = MIN(send->left, BYTES_PER_CLAIM);
	int cancel = muxq_cancel_disable();
	bool blocked = muxq_sigpipe_block();
	bool corked = size > 2 * BYTES_PER_SPLICE && cork(link->fd, 1);
	uint64_t error;

	ret = muxq_result(sendfile64(link->fd, send->fd, &send->offset, size));
	/*
	 * This also pushes what is held back, which could fill a small buffer so that no room
	 * ever came. With no cork, kernel TLS holds back a record before Linux 6.5.
	 */
	if (corked || ret != size)
		cork(link->fd, 0);
	muxq_sigpipe_restore(blocked, ret != size && ret != -EAGAIN);
	muxq_cancel_restore(cancel);

	send->left -= MAX(ret, 0);
	if (ret > 0 || ret == -EINTR)
		error = send->left ? EAGAIN : 0;
	else
		error = ret ? -ret : ENODATA;
	if (error != EAGAIN)
		muxq_file_end(port->q, draft.source, operand);
	draft.operand = error << 32 | MAX(ret, 0);
	muxq_submit(port, &draft, 0);
}
