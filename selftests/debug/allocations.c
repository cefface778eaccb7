// SPDX-License-Identifier: MIT
/*
 * Each story is told once for each allocation or copy that its calls make in the
 * kernel, and that one fails. The story must then go on as if it had not, or end
 * with an error. kmemleak looks when the guest is done.
 */
#include <kselftest_harness.h>
#include <limits.h>
#include <sys/syscall.h>

#include "rdma.h"
#include "service.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1800

#define SIZE 10000
#define FIRST_FD 16

static int nth_fd;
/* Counts down to the one that fails, and is then 0. */
static long left;
static struct muxq *q;
static char *memory;

static void arm(void)
{
	char text[24];

	must(write(nth_fd, text, sprintf(text, "%ld", left)) > 0);
}

/* The copy in either call here may be the one that fails. */
static void disarm(void)
{
	char text[24] = "";

	left = pread(nth_fd, text, sizeof(text) - 1, 0) < 0 ? 1 : atol(text);
	if (write(nth_fd, "0", 1) < 0)
		must(errno == EFAULT);
}

static int explained(int result)
{
	errno = -result;
	must(result >= 0 || (!left && (errno == ENOMEM || errno == EFAULT ||
				       errno == ENOBUFS || errno == EAGAIN)));
	return result;
}

#define armed(call)                \
	({                         \
		int result;        \
		arm();             \
		result = (call);   \
		disarm();          \
		explained(result); \
	})
#define fails(call) (armed(call) < 0)
/* A failure has changed nothing, so the same call then works. */
#define insist(call) must(!fails(call) || (call) >= 0)

/* A connection that lacks memory may end, but may not go quiet. */
static bool comes(uint32_t kind, struct muxq_event *event)
{
	*event = (struct muxq_event){};
	insist(muxq_wait(q, event, 1, PATIENCE));
	must(event->events);
	if (event->events == kind && !event->error)
		return true;
	must(!left && (event->error || event->events == MUXQ_END));
	return false;
}

static bool passes(uint32_t kind)
{
	struct muxq_event event;

	if (!comes(kind, &event))
		return false;
	must(kind != MUXQ_MESSAGE || !memcmp(event.data, memory, event.length));
	insist(muxq_finish(q, &event, 0));
	return true;
}

/* Returns how often it was told. */
static long tell(void (*story)(void), long stride)
{
	long nth = 1 + test_seed() % stride, times = 0;

	write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/min-order", "0");
	write_file("/sys/kernel/debug/failslab/verbose", "0");
	write_file("/sys/kernel/debug/fail_page_alloc/verbose", "0");
	write_file("/sys/kernel/debug/fail_usercopy/verbose", "0");
	nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	memory = random_bytes(2 * SIZE, 1);
	/* Whatever a story opens comes after these. */
	while (dup(nth_fd) < FIRST_FD)
		;

	for (; !left; nth += stride, times++) {
		left = nth;
		story();
		if (q)
			muxq_close(q);
		q = NULL;
		close_range(FIRST_FD, ~0U, 0);
		eventually(!sysfs("queues") && !sysfs("sources"));
	}
	printf("# told %ld times\n", times);
	return times;
}

#define open_armed(...)                                                     \
	insist(muxq_open(&q, &(struct muxq_opts){ sizeof(struct muxq_opts), \
						  __VA_ARGS__ }))

static void core(void)
{
	struct muxq_event event;
	muxq_source source;
	int fds[2], fd = new_eventfd(1);

	tcp_pair(fds);
	say(fds[1], "x");
	open_armed(.ring_entries = 2);
	insist(muxq_add(q, fd, POLLIN, 0, &source));
	insist(muxq_add(q, fds[0], POLLIN, 0, NULL));
	insist(muxq_modify(q, source, POLLIN | POLLPRI));
	for (int i = 0; i < 3; i++)
		insist(muxq_post(q, 0, 0));
	for (int i = 0; i < 5; i++) {
		event.events = 0;
		insist(muxq_wait(q, &event, 1, PATIENCE));
		must(event.events);
	}
	insist(muxq_wait(q, &event, 1, MS));
	insist(muxq_remove(q, source));
}

TEST(of_a_queue)
{
	ASSERT_LT(10, tell(core, 1));
}

static const struct muxq_engine_opts small = { sizeof(small), .buffers = 16,
					       .buffer_size = 2048 };
static const struct muxq_attach_opts whole = { sizeof(whole), FIXED(SIZE) };

/* Most of these are the pages of an instruction ring. */
static void engine_start(void)
{
	q = open_queue();
	insist(muxq_engine_start(q, &small));
}

TEST(of_starting_an_engine)
{
	ASSERT_LT(3, tell(engine_start, 1));
}

static void engine(void)
{
	struct muxq_offload_opts relay = { sizeof(relay), .nr_targets = 1,
					   .op = MUXQ_OFFLOAD_RELAY };
	struct iovec *data = PART(memory, SIZE);
	muxq_source a, b, c;
	int fds[2], other[2];

	q = engine_with(small);
	tcp_pair(fds);
	unix_pair(other);
	insist(muxq_register(q, memory, 2 * SIZE));
	insist(muxq_attach(q, fds[0], &whole, 0, &a));
	insist(muxq_attach(q, other[0], &whole, 0, &b));
	insist(muxq_attach(q, other[1], &whole, 0, &c));

	/* A message that takes several buffers, and one that is lent. */
	send_all(fds[1], memory, SIZE);
	if (!passes(MUXQ_MESSAGE))
		return;
	insist(muxq_send(q, a, data, 1, MUXQ_ZEROCOPY, 0));
	if (!passes(MUXQ_SENT))
		return;
	must(receives(fds[1], memory, SIZE));

	insist(muxq_receive(q, a, PART(memory + SIZE, SIZE), 1, 0, 0));
	send_all(fds[1], memory, SIZE);
	if (!passes(MUXQ_RECEIVED))
		return;

	relay.targets = &b;
	if (fails(muxq_offload(q, a, &relay)))
		return;
	send_all(fds[1], memory, SIZE);
	passes(MUXQ_MESSAGE);
}

TEST(of_an_engine_at_work)
{
	ASSERT_LT(10, tell(engine, 1));
}

static void rdma_in(const char *gang)
{
	struct sockaddr_storage address = address_of(getenv("GUEST_ADDR"), 0);
	int listener = armed(muxq_rdma_listen(&address)), fd;
	struct muxq_remote remote;
	muxq_source client, server;

	q = open_queue(.gang = gang);
	must(!muxq_engine_start(q, &small) &&
	     !muxq_register(q, memory, 2 * SIZE));
	fd = listener < 0 ? -1 : armed(muxq_rdma_connect(&address, 1));
	if (fd < 0 || fails(muxq_attach(q, fd, &whole, 0, &client)))
		return;
	/* A request that could not be sent comes back as the end. */
	if (!left && !readable(listener, 4 * QUIET))
		return;
	must(readable(listener, PATIENCE));
	fd = armed(muxq_rdma_accept(listener, NULL));
	if (fd < 0 || fails(muxq_attach(q, fd, &whole, 0, &server)))
		return;

	insist(muxq_send(q, client, PART(memory, SIZE), 1, 0, 0));
	if (!passes(MUXQ_MESSAGE) ||
	    fails(muxq_rdma_grant(q, server, memory + SIZE, SIZE,
				  MUXQ_REMOTE_WRITE, &remote)))
		return;
	insist(muxq_send(q, server, PART(memory, SIZE), 1, 0, 0));
	if (!passes(MUXQ_MESSAGE))
		return;
	insist(muxq_rdma_write(q, client, PART(memory, SIZE), 1, &remote, 0,
			       0));
	if (passes(MUXQ_SENT))
		armed(muxq_rdma_revoke(q, server, &remote));
}

static void rdma(void)
{
	rdma_in("");
}

/* A story that takes long is told for only some, unless MUXQ_TEST_LONG is set. */
static long stride(long usual)
{
	return getenv("MUXQ_TEST_LONG") ? 1 : usual;
}

TEST(of_rdma)
{
	ASSERT_LT(5, tell(rdma, stride(11)));
}

static void scheduling(void)
{
	struct muxq_event event;

	insist(set_cores(3, 0));
	insist(set_group("a", 1, 0));
	insist(administer(MUXQ_IOC_SET_GANG,
			  &(struct muxq_gang_config){ "g" }));
	for (int in_gang = 0; in_gang < 2; in_gang++) {
		open_armed(.flags = MUXQ_COSCHED, .group = in_gang ? "" : "a",
			   .gang = in_gang ? "g" : "");
		must(!muxq_post(q, 0, 0));
		must(comes(MUXQ_POSTED, &event));
		muxq_close(q);
		q = NULL;
	}
	forget_groups();
	eventually(!remove_gang("g"));
}

TEST(of_scheduling)
{
	ASSERT_LT(10, tell(scheduling, stride(3)));
}

static void pooled_rdma(void)
{
	rdma_in("g");
}

TEST(of_rdma_in_a_gang)
{
	struct muxq_gang_config gang = { "g" };

	write_file("/sys/module/muxq_rdma/parameters/pool_buffers", "4");
	ASSERT_EQ(0, administer(MUXQ_IOC_SET_GANG, &gang));
	EXPECT_LT(5, tell(pooled_rdma, stride(13)));
	eventually(!remove_gang("g"));
	write_file("/sys/module/muxq_rdma/parameters/pool_buffers", "256");
}

static void load(const char *suffix)
{
	const char *core_path = getenv("MUXQ_MODULE");
	char path[PATH_MAX];
	int fd;

	sprintf(path, "%.*s%s", (int)(strlen(core_path) - strlen(".ko")),
		core_path, suffix);
	fd = open(path, O_RDONLY);
	insist(syscall(SYS_finit_module, fd, "", 0) ? -errno : 0);
}

static void unload(const char *name)
{
	eventually(!syscall(SYS_delete_module, name, O_NONBLOCK));
}

static void loading(void)
{
	unload("muxq");
	load(".ko");
	q = open_queue();
	add(q, new_eventfd(1), POLLIN, 0);
	take(q);
}

static void loading_rdma(void)
{
	struct sockaddr_storage address;

	unload("muxq_rdma");
	load("_rdma.ko");
	rdma_listener(&address);
}

struct range {
	unsigned long start, end;
};

static struct range kernel_function(const char *name)
{
	struct range range;
	char command[128];
	FILE *symbols;

	sprintf(command, "grep -m1 -A1 ' [tT] %s$' /proc/kallsyms", name);
	symbols = popen(command, "r");
	must(fscanf(symbols, "%lx %*s %*s %lx", &range.start, &range.end) == 2);
	pclose(symbols);
	return range;
}

/* @rule is "require" or "reject": of @callers on the stack, for a failure. */
static void filter(const char *rule, struct range callers)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc",
					     "fail_usercopy" };
	char path[64];

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		sprintf(path, "/sys/kernel/debug/%s/%s-start", kinds[i], rule);
		write_file(path, "%#lx", callers.start);
		sprintf(path, "/sys/kernel/debug/%s/%s-end", kinds[i], rule);
		write_file(path, "%#lx", callers.end);
	}
}

/*
 * Two parts of the kernel are spared. The loader warns if it has no memory for a
 * tracepoint's fields, and SLUB leaks a cache's name if it has none for sysfs.
 */
static long tell_of_init(void (*story)(void), long stride)
{
	long times;

	filter("require", kernel_function("do_one_initcall"));
	filter("reject", kernel_function("sysfs_slab_add"));
	times = tell(story, stride);
	filter("require", (struct range){ 0, ULONG_MAX });
	filter("reject", (struct range){});
	return times;
}

TEST(of_loading_rdma)
{
	ASSERT_LT(2, tell_of_init(loading_rdma, stride(7)));
}

TEST(of_loading)
{
	unload("muxq_rdma");
	ASSERT_LT(3, tell_of_init(loading, stride(61)));
}

TEST_HARNESS_MAIN
