// SPDX-License-Identifier: MIT
/* Steps on queues, their mappings, and the files that are their sources. */
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include "fuzz.h"

struct queue queues[QUEUES];
struct file files[FILES];

static void queue_open(struct queue *q, struct dice *d, bool may_spoil)
{
	struct raw raw = { open("/dev/muxq", O_RDWR), raw_setup() };

	raw.setup.flags = roll(d, 3) ? 0 : MUXQ_SETUP_ALWAYS;
	raw.setup.ring_entries = pick(d, 2, 4, 8, 64);
	raw.setup.max_sources = pick(d, FILES, 512, 2000);
	raw.setup.max_posts = pick(d, 1, 4, 1000);
	raw.setup.patience_ns = pick(d, 0, MUXQ_PATIENCE_MIN_NS);
	if (may_spoil)
		spoil(d, &raw.setup, sizeof(raw.setup));
	raw_call(raw.fd, MUXQ_IOC_SETUP, &raw.setup);
	raw.shared = mmap(NULL, raw.setup.map_size, PROT_READ | PROT_WRITE,
			  MAP_SHARED, raw.fd, 0);
	if (raw.shared == MAP_FAILED ||
	    raw_call(raw.fd, MUXQ_IOC_GROW, NULL) < 0) {
		close(raw.fd);
		return;
	}
	raw.words = (void *)raw.shared + raw.setup.words_offset;
	*q = (struct queue){ raw, .team = -1 };
}

/* Most steps go to the first, so that they meet. */
static struct queue *choose_queue(struct dice *d)
{
	return &queues[!roll(d, 6)];
}

struct queue *some_queue(struct dice *d)
{
	struct queue *q = choose_queue(d);

	if (!q->raw.shared)
		queue_open(q, &(struct dice){ d->step, 16 }, false);
	must(q->raw.shared);
	return q;
}

void do_open(struct dice *d)
{
	queue_open(choose_queue(d), d, true);
}

/* Memory takes the mapping's place, so that the other lanes go on. */
static void unmap(void *address, size_t size)
{
	if (address)
		mmap(address, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void close_fd(int *fd)
{
	if (*fd > 0)
		close(*fd);
	*fd = -1;
}

void do_close(struct dice *d)
{
	struct queue *q = some_queue(d);
	struct file *file = &files[roll(d, FILES)];
	size_t size = q->raw.setup.map_size;

	switch (roll(d, 16)) {
	case 0:
		close_fd(&q->raw.fd);
		break;
	case 1:
		unmap(q->raw.shared, roll(d, 2) ? size : getpagesize());
		break;
	case 2:
		unmap(q->base, q->setup.map_size);
		break;
	case 3:
		unmap(q->memory, REGION_SIZE);
		break;
	case 4:
		madvise(q->raw.shared, size,
			pick(d, MADV_DONTNEED, MADV_DOFORK, MADV_REMOVE));
		break;
	case 5:
		munmap(mmap(NULL, size, PROT_READ,
			    pick(d, MAP_SHARED, MAP_PRIVATE), q->raw.fd,
			    pick(d, 0, 4096, MUXQ_ENGINE_MAP_OFFSET)),
		       size);
		break;
	case 6:
		munmap(mremap(q->raw.shared, 0, size, MREMAP_MAYMOVE), size);
		break;
	case 7:
		close_fd(&q->team);
		break;
	case 8 ... 9:
		shutdown(roll(d, 2) ? file->fd : file->peer, roll(d, 3));
		break;
	case 10 ... 12:
		setsockopt(file->peer, SOL_SOCKET, SO_LINGER,
			   &(struct linger){ roll(d, 2) },
			   sizeof(struct linger));
		close_fd(&file->peer);
		break;
	default:
		close_fd(&file->fd);
	}
}

static void udp_pair(int fds[2])
{
	struct sockaddr_in addresses[2];

	for (int i = 0; i < 2; i++)
		fds[i] = bound_socket(SOCK_DGRAM, &addresses[i]);
	for (int i = 0; i < 2; i++)
		must(!connect(fds[i], (void *)&addresses[!i],
			      sizeof(*addresses)));
}

static void file_open(struct file *file, struct dice *d)
{
	struct itimerspec often = { { 0, 2 * MS }, { 0, MS } };
	struct sockaddr_in address;
	int fds[2] = { -1, -1 }, small = 1;

	switch (roll(d, 12)) {
	case 0:
		must(!pipe(fds));
		break;
	case 1:
		fds[0] = eventfd(roll(d, 2), 0);
		fds[1] = dup(fds[0]);
		break;
	case 2:
		fds[0] = timerfd_create(CLOCK_MONOTONIC, 0);
		timerfd_settime(fds[0], 0, &often, NULL);
		break;
	case 3:
		fds[0] = bound_socket(SOCK_STREAM, &address);
		listen(fds[0], 1);
		break;
	case 4 ... 5:
		udp_pair(fds);
		break;
	case 6 ... 8:
		must(!socketpair(AF_UNIX,
				 pick(d, SOCK_STREAM, SOCK_STREAM, SOCK_DGRAM,
				      SOCK_SEQPACKET),
				 0, fds));
		break;
	default:
		tcp_pair(fds);
	}
	if (roll(d, 2))
		setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &small,
			   sizeof(small));
	for (int i = 0; i < 2; i++)
		fcntl(fds[i], F_SETFL, O_NONBLOCK);
	*file = (struct file){ fds[0], fds[1] };
}

uint32_t some_file(struct dice *d)
{
	uint32_t index = pick(d, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5);

	if (!files[index].fd)
		file_open(&files[index], &(struct dice){ d->step, 20 });
	return index;
}

void do_file(struct dice *d)
{
	uint32_t index = roll(d, FILES);

	file_open(&files[index], d);
	for (int i = 0; i < QUEUES; i++)
		queues[i].attached[index] = false;
}

/* Bytes repeat, and are mostly small, so that many make sense as a length. */
void do_traffic(struct dice *d)
{
	struct file *file = &files[some_file(d)];
	size_t size = pick(d, 0, 1, 3, 8, 8, 64, 255, 257, 1000, 5000, 20000);
	uint32_t what = roll(d, 8), period = 1 + roll(d, 12);
	uint8_t data[20000];

	for (size_t i = 0; i < size; i++)
		data[i] = i >= period ? data[i - period] :
			  roll(d, 2)  ? 0 :
					roll(d, 256);
	if (what < 2)
		read(what ? file->peer : file->fd, data, sizeof(data));
	else if (what == 2)
		send(file->peer, data, size, MSG_OOB);
	else
		write(file->peer, data, size);
}

uint64_t handle_of(struct queue *q, uint32_t index)
{
	return (q->generations[index] + 1ULL) << MUXQ_GENERATION_SHIFT | index;
}

void do_control(struct dice *d)
{
	struct queue *q = some_queue(d);
	uint32_t index = some_file(d), what = roll(d, 5);
	struct muxq_ctl ctl = { handle_of(q, index) };

	if (!what) {
		if (!call(d, q->raw.fd, MUXQ_IOC_REMOVE, &ctl))
			q->generations[index]++;
		return;
	}
	ctl.events = pick(d, POLLIN, POLLIN, POLLOUT, POLLIN | POLLPRI,
			  MUXQ_WORD_EVENTS, 0);
	if (what == 1) {
		call(d, q->raw.fd, MUXQ_IOC_MODIFY, &ctl);
		return;
	}
	if (roll(d, 8))
		ctl.fd = files[index].fd;
	else
		ctl.flags = MUXQ_CTL_NO_FILE;
	q->raw.words[index] = (ctl.source & ~0xffffffffULL) | MUXQ_WORD_LIVE;
	if (!roll(d, 12)) {
		ctl.flags = MUXQ_CTL_UNPOLLED;
		ctl.fd = epoll_create1(0);
		epoll_ctl(ctl.fd, EPOLL_CTL_ADD, files[index].fd,
			  &(struct epoll_event){ EPOLLIN });
		epoll_ctl(ctl.fd, EPOLL_CTL_ADD, q->raw.fd,
			  &(struct epoll_event){ EPOLLIN });
		raw_call(q->raw.fd, MUXQ_IOC_ADD, &ctl);
		close(ctl.fd);
		return;
	}
	call(d, q->raw.fd, MUXQ_IOC_ADD, &ctl);
}

static void requeue(struct queue *q, uint64_t handle)
{
	uint64_t *slots = (void *)q->raw.shared + q->raw.setup.returns_offset;

	slots[q->raw.shared->return_hint++ % q->raw.setup.ring_entries] =
		handle;
}

static struct muxq_entry *claim_any(struct queue *q, uint32_t first)
{
	uint32_t rings = 1 + q->raw.setup.lanes;
	struct muxq_entry *entry = NULL;

	for (uint32_t i = 0; !entry && i < rings; i++)
		entry = raw_claim(&q->raw, (first + i) % rings);
	return entry;
}

void take_events(struct queue *q, struct dice *d)
{
	uint32_t rings = 1 + q->raw.setup.lanes;
	struct muxq_entry *entry;

	for (int n = 0; n < 8 && (entry = claim_any(q, roll(d, rings))); n++) {
		uint64_t source = entry->source;
		uint32_t index = source % (1 << MUXQ_REPORT_SHIFT) % FILES;
		bool has_data = source >> MUXQ_REPORT_SHIFT <=
				MUXQ_REPORT_MESSAGE;
		uint64_t state = pick(d, 0, 0, MUXQ_WORD_CLAIMED,
				      MUXQ_WORD_AGAIN, MUXQ_WORD_RECHECK);

		entry->claimed_ns = now_ns();
		if (source >> MUXQ_GENERATION_SHIFT) {
			q->raw.words[index] = (source & ~0xffffffffULL) |
					      MUXQ_WORD_LIVE | state |
					      roll(d, rings + 1)
						      << MUXQ_WORD_LANE_SHIFT;
			if (state & ~MUXQ_WORD_CLAIMED)
				requeue(q, source);
		} else if (source >> MUXQ_REPORT_SHIFT == MUXQ_REPORT_CLOSED) {
			q->attached[index] = false;
			q->generations[index]++;
		} else if (source) {
			q->held[q->nr_held++ % 16] =
				(struct held){ index,
					       has_data ? entry->value : 0,
					       entry->value >> 32 };
		}
	}
}

void do_wait(struct dice *d)
{
	static __thread uint32_t ticket;
	struct queue *q = some_queue(d);
	struct muxq_sleep sleep = { deadline(d), roll(d, 4), ticket };

	ticket = call(d, q->raw.fd, MUXQ_IOC_WAIT, &sleep);
	/* Otherwise it is a runner that stays busy. */
	if (roll(d, 8))
		take_events(q, d);
}

void do_nudge(struct dice *d)
{
	struct queue *q = some_queue(d);
	int fd = q->raw.fd;

	switch (roll(d, 8)) {
	case 0:
		call_with(d, fd, roll(d, 4) ? MUXQ_IOC_GROW : MUXQ_IOC_STOP, 0);
		break;
	case 1:
		call_with(d, fd, _IO(MUXQ_IOC_TYPE, 0x40 + roll(d, 64)), 0);
		break;
	case 2 ... 3:
		requeue(q, handle_of(q, roll(d, FILES)));
		call_with(d, fd, MUXQ_IOC_KICK, 0);
		break;
	case 4 ... 5:
		call_with(d, fd, MUXQ_IOC_SERVE, roll(d, 4));
		break;
	default:
		for (int n = roll(d, 12); n >= 0; n--)
			call(d, fd, MUXQ_IOC_POST, &(struct muxq_posting){});
	}
}

void do_observe(struct dice *d)
{
	struct queue *q = some_queue(d);
	struct muxq_source_info infos[FILES];
	struct muxq_listing listing = { (uintptr_t)infos, roll(d, 3), FILES };
	char text[4096];
	int fd;

	switch (roll(d, 5)) {
	case 0:
		sprintf(text, "/proc/self/fdinfo/%d", q->raw.fd);
		fd = open(text, O_RDONLY);
		read(fd, text, sizeof(text));
		close(fd);
		break;
	case 1:
		poll(&(struct pollfd){ q->raw.fd, POLLIN }, 1, roll(d, 3));
		break;
	case 2 ... 3:
		call(d, q->raw.fd, MUXQ_IOC_LIST, &listing);
		break;
	default:
		epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, q->raw.fd,
			  &(struct epoll_event){ EPOLLIN });
	}
}

/* Near what the kernel reads next, or has just written. */
static uint32_t *choose_target(struct queue *q, struct dice *d)
{
	struct muxq_instructions *ring = (void *)q->base;
	char *shared = (char *)q->raw.shared;
	uint32_t word = roll(d, 32);

	switch (roll(d, ring ? 8 : 4)) {
	case 0:
		return (uint32_t *)shared + word % 5 +
		       32 * roll(d, q->raw.setup.events_offset / 128);
	case 1:
		return (uint32_t *)(shared + q->raw.setup.events_offset) + word;
	case 2:
		return (uint32_t *)(shared + q->raw.setup.returns_offset) +
		       word % 8;
	case 3:
		return (uint32_t *)q->raw.words + word % (2 * FILES);
	case 4:
		return (uint32_t *)ring + pick(d, 0, 1, 32);
	case 5:
		return (uint32_t *)(q->base + q->setup.pool_offset) + word;
	default:
		return (uint32_t *)ring->slots[ring->head %
					       MUXQ_INSTRUCTION_RING_SLOTS] +
		       word;
	}
}

/* Mostly it puts the old value back, so that a field passes a check and then changes. */
static void *scribble(void *step)
{
	for (uint32_t n = 0;; n++) {
		struct dice d = { step, 2 + n % 4 };
		uint32_t *target = choose_target(&queues[0], &d);
		uint32_t before = *target, value = rubbish(&d);

		for (int i = 0; i < 100; i++) {
			__atomic_store_n(target, value, __ATOMIC_RELAXED);
			__atomic_store_n(target, before, __ATOMIC_RELAXED);
		}
		if (n % 64 == 0)
			sched_yield();
	}
	return NULL;
}

void do_scribble(struct dice *d)
{
	struct queue *q = some_queue(d);

	if (q == queues && !roll(d, 3))
		start_thread(scribble, (void *)d->step);
	else
		*choose_target(q, d) = rubbish(d);
}
