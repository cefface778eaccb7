// SPDX-License-Identifier: MIT
/* muxqctl stats, top and sources, each looking at the test's own process. */
#include <json-c/json.h>
#include <kselftest_harness.h>
#include <pty.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "ctl.h"
#include "engine.h"

#define NAME "a\"\\\n\033[2J\xff) é\t"
#define NAME_AS_TEXT "a\"\\\\x0a\\x1b[2J\\xff) é\\x09"
#define NAME_AS_LABEL "a\\\"\\\\\\\\x0a\\\\x1b[2J\\\\xff) é\\\\x09"
#define HELD_MS 200

/* A queue with a connection that has been claimed for a while, and an idle eventfd. */
FIXTURE(held)
{
	struct muxq *q;
	muxq_source source;
	int pair[2], local_port, peer_port;
};

static int port_of(int fd)
{
	struct sockaddr_in6 address;

	must(!getsockname(fd, (void *)&address,
			  &(socklen_t){ sizeof(address) }));
	return ntohs(address.sin6_port);
}

FIXTURE_SETUP(held)
{
	ASSERT_EQ(0, prctl(PR_SET_NAME, NAME));
	self->q = open_queue(.ring_entries = 2);
	tcp_pair(self->pair);
	self->local_port = port_of(self->pair[0]);
	self->peer_port = port_of(self->pair[1]);
	self->source = add(self->q, self->pair[0], POLLIN, 0);
	add(self->q, new_eventfd(0), POLLIN, 0);
	ASSERT_EQ(1, write(self->pair[1], "", 1));
	/* This gets no lane, so only the shared ring has room for entries. */
	eventually(muxq_wait(self->q, &(struct muxq_event){}, 1, 0) == 1);
	pause_ns(HELD_MS * MS);
}

FIXTURE_TEARDOWN(held)
{
	muxq_close(self->q);
}

static json_object *parse_with(int flags, const char *text)
{
	json_tokener *parser = json_tokener_new();
	json_object *tree;

	json_tokener_set_flags(parser, flags);
	tree = json_tokener_parse_ex(parser, text, strlen(text) + 1);
	must(tree);
	return tree;
}

/* The strict mode of json-c 0.18 refuses all but ASCII, so it gets a copy. */
static json_object *parse(const char *text)
{
	char *ascii = strdupa(text);

	for (char *c = ascii; *c; c++)
		if (*c & 0x80)
			*c = '?';
	parse_with(JSON_TOKENER_STRICT, ascii);
	return parse_with(JSON_TOKENER_VALIDATE_UTF8, text);
}

/* What is at a JSON pointer, as text, or NULL. */
static const char *at(json_object *tree, const char *pointer)
{
	json_object *value;

	return json_pointer_get(tree, pointer, &value) ?
		       NULL :
		       json_object_get_string(value);
}

static long number(json_object *tree, const char *pointer)
{
	must(at(tree, pointer));
	return atol(at(tree, pointer));
}

static int count_of(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static bool shows_the_name(const char *text)
{
	return strstr(text, NAME_AS_TEXT) && !strpbrk(text, "\033\t\xff");
}

TEST_F(held, stats)
{
	const char *text = muxqctl("stats");

	ASSERT_TRUE(says(text, "^events +%ld ", sysfs("events")));
	ASSERT_TRUE(says(text, "^Delay: mean [0-9.]+[um]?s, p50 [0-9]"));
	ASSERT_TRUE(says(text, "^ *%ld +%d +2 +1 +0 +1 +[0-9.]+m?s ",
			 fdinfo(self->q, "id"), getpid()));
	ASSERT_TRUE(shows_the_name(text));
}

TEST_F(held, stats_as_json)
{
	json_object *tree;

	/* The format is UTF-8 in any locale. */
	setenv("LC_ALL", "C", 1);
	tree = parse(muxqctl("stats --json"));
	ASSERT_EQ(sysfs("arrivals"), number(tree, "/totals/arrivals"));
	ASSERT_EQ(sysfs("delays/inf"), number(tree, "/totals/delays/inf"));
	ASSERT_EQ(sysfs("selectors/1/queued"),
		  number(tree, "/selectors/1/queued"));
	ASSERT_EQ(sysfs("slots/count"), number(tree, "/slots/count"));
	ASSERT_EQ(getpid(), number(tree, "/queues/0/pid"));
	ASSERT_EQ(1, number(tree, "/queues/0/claimed"));
	ASSERT_STREQ(NAME_AS_TEXT, at(tree, "/queues/0/process"));
}

TEST_F(held, stats_for_prometheus)
{
	const char *text = muxqctl("stats --prometheus");
	double seconds = fdinfo(self->q, "delay_ns") / 1e9;
	const char *sum;
	char name[64];

	ASSERT_TRUE(says(
		text,
		"^# TYPE muxq_events_total counter\nmuxq_events_total %ld$",
		sysfs("events")));
	ASSERT_TRUE(says(text, "^muxq_cores_period_seconds 0.01$"));
	ASSERT_TRUE(says(text, "^muxq_selector_direct_total.cpu=\"1\". %ld$",
			 sysfs("selectors/1/direct")));
	ASSERT_TRUE(says(text, "^muxq_delay_seconds_bucket.le=\"0.000001\". "));
	ASSERT_TRUE(says(text, "^muxq_delay_seconds_bucket.le=\".Inf\". %ld$",
			 sysfs("delay_samples")));
	ASSERT_TRUE(says(text,
			 "^muxq_queue_claimed.queue=\"%ld\",pid=\"%d\",.* 1$",
			 fdinfo(self->q, "id"), getpid()));
	ASSERT_EQ(count_of(text, "\nmuxq_queue_"),
		  count_of(text, ",process=\"" NAME_AS_LABEL "\""));
	sum = strstr(strstr(text, "muxq_queue_delay_seconds_sum"), "} ");
	ASSERT_TRUE(atof(sum + 1) == seconds);

	/* Prometheus drops the whole page if a name is declared twice. */
	for (const char *type = text; (type = strstr(type, "# TYPE "));
	     type++) {
		snprintf(
			name, sizeof(name), "%.*s",
			(int)(strchr(type + strlen("# TYPE "), ' ') + 1 - type),
			type);
		ASSERT_EQ(1, count_of(text, name));
	}
}

/* A child of @user that has a queue of its own, and a claim. */
static pid_t start_holder(uid_t user)
{
	int ready = new_eventfd(0);
	pid_t child = fork();
	struct muxq *q;

	if (child) {
		must(readable(ready, PATIENCE));
		return child;
	}
	become_user(user);
	/* As after an exec, and with no rule of Yama's against strangers. */
	prctl(PR_SET_DUMPABLE, 1);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	q = open_queue();
	add(q, new_eventfd(1), POLLIN, 0);
	next(q);
	ring(ready);
	_exit(pause());
}

TEST_F(held, a_queue_is_listed_once_and_under_its_owner)
{
	json_object *tree;
	pid_t child;

	ASSERT_LE(0, dup(muxq_fd(self->q)));
	open_queue();
	child = start_holder(0);
	tree = parse(muxqctl("stats --json"));
	kill(child, SIGKILL);
	reap(child);
	for (int i = 0; i < 3; i++) {
		char pointer[32];

		sprintf(pointer, "/queues/%d/queue", i);
		ASSERT_EQ(fdinfo(self->q, "id") + i, number(tree, pointer));
	}
	ASSERT_EQ(child, number(tree, "/queues/2/pid"));
	ASSERT_EQ(NULL, at(tree, "/queues/3"));
}

TEST_F(held, sources_names_the_holder_of_a_connection)
{
	const char *text = muxqctl("sources");
	json_object *tree;

	ASSERT_TRUE(says(
		text,
		"^ *%d +%ld %#lx +%d TCP +claimed +[0-9.]+m?s 127.0.0.1:%d 127.0.0.1:%d ",
		getpid(), fdinfo(self->q, "id"), self->source, self->pair[0],
		self->local_port, self->peer_port));
	ASSERT_TRUE(shows_the_name(text));
	ASSERT_EQ(2, count_of(text, "\n"));

	tree = parse(muxqctl("sources --json 127.0.0.1:%d", self->peer_port));
	/* The age is counted in ticks. */
	ASSERT_LE(HELD_MS - 20, number(tree, "/0/age_ms"));
	ASSERT_GE(fdinfo(self->q, "oldest_claim_ms"),
		  number(tree, "/0/age_ms"));
	ASSERT_STREQ(NAME_AS_TEXT, at(tree, "/0/process"));
	ASSERT_TRUE(
		says(muxqctl_as(0, 1, "sources 127.0.0.2:%d", self->peer_port),
		     "no source"));
}

TEST_F(held, sources_shows_each_state_in_order)
{
	int fds[3], pair[2], ends[2];

	ASSERT_EQ(1, write(self->pair[1], "", 1));
	add_eventfds(self->q, fds, 3, true);
	unix_pair(pair);
	add(self->q, pair[0], POLLIN, 0);
	close(pair[0]);
	ASSERT_EQ(0, pipe(ends));
	add(self->q, ends[0], POLLIN, 0);

	ASSERT_TRUE(says(
		muxqctl("sources --all --pid %d", getpid()),
		"TCP +claimed[+] .*\n(.* eventfd +queued .*\n){2}.* eventfd +backlog .*\n"
		".* eventfd +idle +- .*\n.* closed +idle .*\n.* pipe +idle "));
}

TEST_F(held, sources_finds_idle_sockets_of_either_family)
{
	struct sockaddr_in6 address = { AF_INET6,
					.sin6_addr = in6addr_loopback };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	ASSERT_EQ(0, bind(fd, (void *)&address, sizeof(address)));
	add(self->q, fd, POLLIN, 0);
	ASSERT_TRUE(says(muxqctl("sources [::1]:%d", port_of(fd)),
			 "PROCESS\n.* UDPv6 +idle +- .::1.:%d - ",
			 port_of(fd)));
	ASSERT_EQ(0, muxq_release(self->q, self->source, 0));
	ASSERT_TRUE(says(muxqctl("sources :%d", self->local_port),
			 "PROCESS\n.* TCP +idle "));
}

TEST(sources_names_the_connections_of_an_engine)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
	int port = port_of(pair.peer);
	struct muxq_event events[2];
	json_object *tree;

	say(pair.peer, "ab");
	for (int i = 0; i < 2; i++)
		events[i] = expect(q, MUXQ_MESSAGE);
	pause_ns(HELD_MS * MS);
	ASSERT_TRUE(says(
		muxqctl("sources"),
		" %d TCP +unfinished +[0-9.]+m?s 127.0.0.1:%d 127.0.0.1:%d ",
		pair.fd, port_of(pair.fd), port));
	tree = parse(muxqctl("sources --json :%d", port));
	ASSERT_EQ(2, number(tree, "/0/unfinished"));
	ASSERT_LE(HELD_MS - 20, number(tree, "/0/age_ms"));

	for (int i = 0; i < 2; i++)
		finish(q, &events[i]);
	ASSERT_EQ(0, muxq_wait(q, events, 1, 0));
	ASSERT_TRUE(says(muxqctl("sources :%d", port), " TCP +idle +- "));
}

TEST_F(held, another_user_sees_nothing_of_the_process)
{
	static const char *const commands[] = {
		"stats",
		"stats --json",
		"stats --prometheus",
		"sources --all",
		"top --count 1 --interval 0.1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *text = muxqctl_as(NOBODY, 0, "%s", commands[i]);

		ASSERT_EQ(NULL, strstr(text, "x1b"));
		ASSERT_TRUE(says(
			text,
			"cannot see or trace: 1|1 hidden|\"queues\": 1,|^muxq_queues 1$"));
	}
	ASSERT_TRUE(says(muxqctl_as(NOBODY, 1, "sources --pid %d", getpid()),
			 "may not trace"));
	ASSERT_EQ(NULL, strstr(muxqctl_as(NOBODY, 1, "doctor"), "x1b"));
}

TEST_F(held, a_user_sees_a_process_of_their_own)
{
	const char *text;
	pid_t child;

	ASSERT_EQ(0, chmod("/dev/muxq", 0666));
	child = start_holder(NOBODY);
	ASSERT_EQ(0, chmod("/dev/muxq", 0660));

	text = muxqctl_as(NOBODY, 0, "sources");
	kill(child, SIGKILL);
	reap(child);
	ASSERT_TRUE(says(text, "^ *%d .* eventfd +claimed ", child));
	ASSERT_EQ(NULL, strstr(text, "TCP"));
}

static unsigned int again(struct muxq *q, const struct muxq_event *event,
			  void *arg)
{
	pause_ns(MS / 4);
	return MUXQ_AGAIN;
}

static void *serve(void *q)
{
	muxq_run(q, &(struct muxq_run_opts){ sizeof(struct muxq_run_opts),
					     again, .workers = 1 });
	return NULL;
}

TEST_F(held, top_prints_rates_with_no_terminal)
{
	struct muxq *busy = open_queue();
	struct waiter waiter;
	pthread_t thread;
	const char *text;

	waiter_start(&waiter, self->q, -1);
	add(busy, new_eventfd(1), POLLIN, 0);
	thread = spawn(serve, busy);
	text = muxqctl("top --count 2 --interval 0.4");
	muxq_stop(busy);
	muxq_stop(self->q);
	pthread_join(thread, NULL);
	waiter_join(&waiter);

	ASSERT_EQ(2, count_of(text, "queues 2, sources 3"));
	ASSERT_TRUE(says(text, "^Events: [1-9].* worker (100|[5-9][0-9])%%"));
	ASSERT_TRUE(says(text, "^ *%ld +%d +1 +[1-9]", fdinfo(busy, "id"),
			 getpid()));
	/* Its one event and its one sample came before the interval. */
	ASSERT_TRUE(says(text, "^ *%ld +%d +2 +0 +0 +1 +[0-9.]+m?s +- +- ",
			 fdinfo(self->q, "id"), getpid()));
	ASSERT_TRUE(says(text, "^ *%d +%d waiting ", waiter.tid, getpid()));
	ASSERT_TRUE(says(text, "^ *%d +%d blocked ", getpid(), getpid()));
	ASSERT_TRUE(shows_the_name(text));
}

/* Reads until @text has come, which no escape sequence may interrupt. */
static bool terminal_shows(int terminal, const char *text)
{
	static char seen[65536];
	size_t size = 0;
	ssize_t got;

	while (!memmem(seen, size, text, strlen(text))) {
		got = readable(terminal, PATIENCE) ?
			      read(terminal, seen + size, sizeof(seen) - size) :
			      0;
		if (got <= 0)
			return false;
		size += got;
	}
	return !memchr(seen, 0xff, size);
}

TEST_F(held, top_follows_keys_and_the_size_of_a_terminal)
{
	int terminal;
	pid_t top;

	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	mkdir("/dev/pts", 0755);
	ASSERT_EQ(0, mount("devpts", "/dev/pts", "devpts", 0, NULL));
	setenv("TERM", "vt100", 1);
	top = forkpty(&terminal, NULL, NULL, &(struct winsize){ 24, 80 });
	ASSERT_LE(0, top);
	if (!top)
		must(!execl(MUXQCTL, "muxqctl", "top", "--interval", "3600",
			    NULL));

	ASSERT_TRUE(terminal_shows(terminal, "q quit"));
	ASSERT_EQ(1, write(terminal, "4", 1));
	ASSERT_TRUE(terminal_shows(terminal, "BORROWED"));
	ASSERT_EQ(1, write(terminal, "1", 1));
	ASSERT_TRUE(terminal_shows(terminal, "PROCESS"));
	/* Only now is there room for all of the name. */
	ASSERT_EQ(0, ioctl(terminal, TIOCSWINSZ, &(struct winsize){ 30, 120 }));
	ASSERT_TRUE(terminal_shows(terminal, NAME_AS_TEXT));
	ASSERT_EQ(0, ioctl(terminal, TIOCSWINSZ, &(struct winsize){ 2, 3 }));
	ASSERT_EQ(2, write(terminal, "0q", 2));
	ASSERT_EQ(0, reap(top));
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "stats --json --prometheus", "do not go together" },
		{ "top --interval 0", "from 0.1 to 3600" },
		{ "top --count 0", "whole number" },
		{ "sources --pid me", "process ID" },
		{ "sources localhost", "not an address" },
		{ "sources :65536", "not an address" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ASSERT_TRUE(says(muxqctl_as(0, 2, "%s", cases[i][0]), "%s",
				 cases[i][1]));
}

TEST_HARNESS_MAIN
