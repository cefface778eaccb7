// SPDX-License-Identifier: MIT
/* Gangs on one machine. "a" has slot 0 of two, and "b" slot 1. */
#include <kselftest_harness.h>
#include <sys/timex.h>

#include "raw.h"
#include "service.h"

#define SLOT_US 100000

static struct service a, b;

static int set_slots(uint32_t count, uint32_t length_us)
{
	return administer(MUXQ_IOC_SET_SLOTS,
			  &(struct muxq_slots_config){ count, length_us });
}

static int set_gang(struct muxq_gang_config config, uint64_t cpus)
{
	config.cpus = cpus ? (uintptr_t)&cpus : 0;
	config.cpus_size = cpus ? sizeof(cpus) : 0;
	return administer(MUXQ_IOC_SET_GANG, &config);
}

#define gang(name, cpus, ...) \
	set_gang((struct muxq_gang_config){ name, __VA_ARGS__ }, cpus)

static bool is(const char *name, const char *state)
{
	char path[64], text[16] = "";
	int fd;

	sprintf(path, "/sys/kernel/muxq/gangs/%s/state", name);
	fd = open(path, O_RDONLY);
	must(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return !strncmp(text, state, strlen(state));
}

static void start_in(struct service *service, const char *name)
{
	setenv("MUXQ_GANG", name, 1);
	service_start(service, "", 0, 1);
	unsetenv("MUXQ_GANG");
}

static int64_t real_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

FIXTURE(gangs)
{
	time_t booted;
};

FIXTURE_SETUP(gangs)
{
	self->booted = time(NULL) - now_ns() / (1000 * MS);
	ASSERT_EQ(0, set_slots(2, SLOT_US));
	ASSERT_EQ(0, gang("a", 0, .slot = 0) | gang("b", 0, .slot = 1));
	start_in(&a, "a");
	start_in(&b, "b");
}

FIXTURE_TEARDOWN_PARENT(gangs)
{
	eventually(!gang("a", 0, .flags = MUXQ_GANG_REMOVE));
	eventually(!gang("b", 0, .flags = MUXQ_GANG_REMOVE));
	must(!set_slots(MUXQ_SLOTS_DEFAULT, MUXQ_SLOT_DEFAULT_US));
	must(!clock_settime(
		CLOCK_REALTIME,
		&(struct timespec){ self->booted + now_ns() / (1000 * MS) }));
}

/* Sets the clock to the start of a slot, and makes slots so long that it stays. */
static void go_to_slot(int slot)
{
	time_t seconds = MUXQ_SLOT_MAX_US / 1000000;
	time_t cycle = time(NULL) / (2 * seconds);

	must(!clock_settime(CLOCK_REALTIME,
			    &(struct timespec){ (2 * cycle + slot) * seconds }));
	must(!set_slots(2, MUXQ_SLOT_MAX_US));
}

static atomic_long in_own_slot[2], in_other_slot[2];

static unsigned int note_slot(struct muxq *q, const struct muxq_event *event,
			      void *arg)
{
	int own = event->token;

	(real_us() / SLOT_US % 2 == own ? in_own_slot : in_other_slot)[own]++;
	muxq_post(q, own, 0);
	return 0;
}

TEST_F(gangs, workers_run_in_their_own_slots_of_the_real_clock)
{
	long switches = sysfs("slots/switches"), ns = sysfs("slots/switch_ns");
	struct crew crews[2];

	for (int i = 0; i < 2; i++) {
		crew_start(&crews[i], open_queue(.gang = i ? "b" : "a"), 1,
			   note_slot, NULL);
		ASSERT_EQ(0, muxq_post(crews[i].q, i, 0));
	}
	eventually(in_own_slot[0] && in_own_slot[1]);
	in_other_slot[0] = in_other_slot[1] = 0;
	eventually(sysfs("slots/switches") >= switches + 12);
	for (int i = 0; i < 2; i++) {
		crew_stop(&crews[i]);
		ASSERT_LT(4 * in_other_slot[i], in_own_slot[i]);
	}
	ASSERT_LT(ns, sysfs("slots/switch_ns"));
	ASSERT_LE(4, sysfs("gangs/a/turns"));
}

TEST_F(gangs, an_idle_slot_is_lent_and_comes_back_with_work)
{
	struct job *guest, *owner, *parked;

	go_to_slot(0);
	guest = job_start(&b);
	eventually(is("a", "idle") && is("b", "running"));
	owner = job_start(&a);
	ASSERT_TRUE(is("a", "running") && is("b", "stopped"));

	/* It does not come back to its wait. */
	eventually(sched_getscheduler(guest->tid) == SCHED_IDLE);
	parked = job_post(&b);
	job_finish(guest);
	pause_ns(4 * QUIET);
	ASSERT_EQ(0, parked->tid);

	job_finish(owner);
	eventually(parked->tid &&
		   sched_getscheduler(parked->tid) == SCHED_OTHER);
}

TEST_F(gangs, a_gang_that_leaves_frees_its_slot)
{
	struct job *owner, *waiting;

	go_to_slot(1);
	owner = job_start(&b);
	waiting = job_post(&a);
	pause_ns(QUIET);
	ASSERT_EQ(0, waiting->tid);
	ASSERT_EQ(-EBUSY, gang("b", 0, .flags = MUXQ_GANG_REMOVE));
	job_finish(owner);
	service_stop(&b);
	eventually(waiting->tid);
	ASSERT_EQ(0, sysfs("gangs/b/members"));
}

TEST_F(gangs, gangs_on_different_cpus_run_together)
{
	go_to_slot(0);
	ASSERT_EQ(0, gang("a", 1, .slot = 0) | gang("b", 2, .slot = 0));
	job_start(&a);
	job_start(&b);
	ASSERT_TRUE(is("a", "running") && is("b", "running"));
}

TEST_F(gangs, gangs_that_share_a_slot_or_an_empty_one_both_get_turns)
{
	ASSERT_EQ(0, set_slots(3, 10000) | gang("b", 0, .slot = 3));
	job_start(&a);
	job_start(&b);
	for (int i = 0; i < 5; i++) {
		eventually(is("a", "stopped"));
		eventually(is("b", "stopped"));
	}
}

TEST_F(gangs, a_clock_that_steps_back_stops_nobody_for_long)
{
	long steps = sysfs("slots/clock_steps");

	job_start(&a);
	job_start(&b);
	ASSERT_EQ(0, clock_settime(CLOCK_REALTIME,
				   &(struct timespec){ time(NULL) - 100 }));
	for (int i = 0; i < 2; i++) {
		eventually(is("a", "stopped"));
		eventually(is("b", "stopped"));
	}
	ASSERT_LT(steps, sysfs("slots/clock_steps"));
}

/* That is how chrony leaves it, without "rtcsync". */
TEST_F(gangs, a_clock_is_synchronised_while_its_error_is_bounded)
{
	for (int kept = 0; kept < 2; kept++) {
		struct timex clock = { .modes = ADJ_STATUS | ADJ_MAXERROR,
				       .status = STA_UNSYNC,
				       .maxerror = kept ? 1000 : 16000000 };

		ASSERT_EQ(TIME_ERROR, adjtimex(&clock));
		muxq_close(open_queue(.gang = "a"));
		ASSERT_EQ(kept, sysfs("slots/synchronised"));
	}
}

static int team_in(const char *name)
{
	struct muxq_team_setup setup = {};

	memcpy(setup.gang, name, strlen(name));
	return raw_call(raw_open().fd, MUXQ_IOC_TEAM, &setup);
}

static void try_everything(void)
{
	must(set_slots(3, 0) == -EPERM);
	must(gang("mine", 0, .owner = NOBODY) == -EPERM);
	must(team_in("a") == -EPERM);
	must(team_in("mine") >= 0);
}

TEST_F(gangs, a_transient_gang_is_its_owner_s_and_goes_with_its_last_member)
{
	ASSERT_EQ(-EEXIST, gang("a", 0, .flags = MUXQ_GANG_TRANSIENT));
	ASSERT_EQ(0, gang("mine", 0, .slot = MUXQ_SLOT_BY_NAME, .owner = NOBODY,
			  .flags = MUXQ_GANG_TRANSIENT));
	ASSERT_EQ(0, as_nobody(try_everything));
	eventually(access("/sys/kernel/muxq/gangs/mine", F_OK));
}

TEST_F(gangs, bad_settings_are_refused)
{
	ASSERT_EQ(-ERANGE, set_slots(MUXQ_SLOTS_MAX + 1, 0));
	ASSERT_EQ(-ERANGE, set_slots(0, MUXQ_SLOT_MIN_US - 1));
	ASSERT_EQ(-ERANGE, set_slots(0, MUXQ_SLOT_MAX_US + 1));
	ASSERT_EQ(-EINVAL, gang("../a", 0));
	ASSERT_EQ(-EINVAL, gang("c", 0, .flags = 1U << 31));
	ASSERT_EQ(-ENODEV, gang("c", 4));
	ASSERT_EQ(-ENOENT, team_in("c"));
	ASSERT_EQ(-EINVAL, raw_call(raw_open().fd, MUXQ_IOC_TEAM,
				    &(struct muxq_team_setup){ "a", "a" }));
}

TEST_HARNESS_MAIN
