// SPDX-License-Identifier: GPL-2.0-only
/* The slots and the gangs as they are set, and the teams and workers that join them. */
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/sched/jobctl.h>
#include <linux/slab.h>

#include "activity.h"
#include "core/wait.h"
#include "gang.h"
#include "rank.h"
#include "sched/args.h"
#include "sysfs.h"

/* Adding a gang to the table or a team to a gang takes this too, as does undoing it. */
static DEFINE_MUTEX(muxq_gangs_mutex);

/**
 * muxq_set_slots() - MUXQ_IOC_SET_SLOTS
 * @config: the argument
 *
 * Return: 0, -EINVAL or -ERANGE.
 */
int muxq_set_slots(const struct muxq_slots_config *config)
{
	if (memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return -EINVAL;
	if (config->count > MUXQ_SLOTS_MAX ||
	    config->length_us > MUXQ_SLOT_MAX_US ||
	    (config->length_us && config->length_us < MUXQ_SLOT_MIN_US))
		return -ERANGE;

	spin_lock_irq(&muxq_sched_lock);
	muxq_slots.count = config->count ?: muxq_slots.count;
	WRITE_ONCE(muxq_slots.length_us,
		   config->length_us ?: muxq_slots.length_us);
	muxq_slots_changed();
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

/**
 * muxq_note_clock() - note what a new member of a gang says of the clock
 * @flags: may have one of MUXQ_CLOCK_FLAGS
 */
void muxq_note_clock(u32 flags)
{
	spin_lock_irq(&muxq_sched_lock);
	if (flags & MUXQ_CLOCK_FLAGS)
		muxq_slots.synchronised = !(flags & MUXQ_CLOCK_UNSYNCHRONISED);
	spin_unlock_irq(&muxq_sched_lock);
}

/* Each slot reorders the table, so this needs the spinlock. */
static struct muxq_gang *muxq_gang_named(const char *name)
{
	struct muxq_gang *gang;

	list_for_each_entry(gang, &muxq_slots.gangs, link)
		if (!strcmp(kobject_name(&gang->kobj), name))
			return gang;
	return NULL;
}

static struct muxq_gang *muxq_gang_find(const char *name)
{
	struct muxq_gang *gang;

	lockdep_assert_held(&muxq_gangs_mutex);
	spin_lock_irq(&muxq_sched_lock);
	gang = muxq_gang_named(name);
	spin_unlock_irq(&muxq_sched_lock);
	return gang;
}

static struct muxq_gang *muxq_gang_create(const char *name)
{
	struct muxq_gang *gang;
	int err;

	if (muxq_slots.nr_gangs == MUXQ_GANGS_MAX)
		return ERR_PTR(-EMFILE);
	gang = kzalloc(sizeof(*gang) + cpumask_size(), GFP_KERNEL);
	if (!gang)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&gang->link);
	INIT_LIST_HEAD(&gang->teams);
	gang->name_hash = muxq_name_hash(name);

	err = muxq_gang_publish(gang, name);
	if (err) {
		kobject_put(&gang->kobj);
		return ERR_PTR(err);
	}
	muxq_slots.nr_gangs++;
	return gang;
}

static int muxq_gang_remove(struct muxq_gang *gang)
{
	if (!gang)
		return -ENOENT;
	if (!list_empty(&gang->teams))
		return -EBUSY;
	spin_lock_irq(&muxq_sched_lock);
	list_del(&gang->link);
	spin_unlock_irq(&muxq_sched_lock);

	muxq_slots.nr_gangs--;
	kobject_del(&gang->kobj);
	kobject_put(&gang->kobj);
	return 0;
}

static int muxq_gang_change(const struct muxq_gang_config *config,
			    const struct cpumask *cpus, kuid_t owner)
{
	struct muxq_gang *gang = muxq_gang_find(config->name);

	if (config->flags & MUXQ_GANG_REMOVE)
		return muxq_gang_remove(gang);
	if (gang && config->flags & MUXQ_GANG_TRANSIENT)
		return -EEXIST;
	gang = gang ?: muxq_gang_create(config->name);
	if (IS_ERR(gang))
		return PTR_ERR(gang);

	spin_lock_irq(&muxq_sched_lock);
	gang->transient = config->flags & MUXQ_GANG_TRANSIENT;
	gang->owner = owner;
	gang->slot = config->slot == MUXQ_SLOT_BY_NAME ?
			     upper_32_bits(gang->name_hash) :
			     config->slot;
	cpumask_copy(to_cpumask(gang->cpus), cpus);
	list_move(&gang->link, &muxq_slots.gangs);
	muxq_slots_changed();
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

/**
 * muxq_set_gang() - MUXQ_IOC_SET_GANG
 * @config: the argument
 *
 * Return: 0 or a negative errno.
 */
int muxq_set_gang(const struct muxq_gang_config *config)
{
	kuid_t owner = make_kuid(current_user_ns(), config->owner);
	cpumask_var_t cpus;
	int err = 0;

	if (!muxq_name_valid(config->name) || !uid_valid(owner) ||
	    config->flags & ~(MUXQ_GANG_REMOVE | MUXQ_GANG_TRANSIENT) ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)) ||
	    (!config->cpus && config->cpus_size))
		return -EINVAL;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (config->cpus)
		err = muxq_cpus_from_user(cpus, config->cpus,
					  config->cpus_size);
	else
		cpumask_copy(cpus, cpu_present_mask);
	if (!err && cpumask_empty(cpus))
		err = -EINVAL;

	if (!err) {
		mutex_lock(&muxq_gangs_mutex);
		err = muxq_gang_change(config, cpus, owner);
		mutex_unlock(&muxq_gangs_mutex);
	}
	free_cpumask_var(cpus);
	return err;
}

static int muxq_gang_check_owner(const char *name)
{
	struct muxq_gang *gang;
	int err = -ENOENT;

	spin_lock_irq(&muxq_sched_lock);
	gang = muxq_gang_named(name);
	if (gang)
		err = uid_eq(gang->owner, current_euid()) ? 0 : -EPERM;
	spin_unlock_irq(&muxq_sched_lock);
	return err;
}

static int muxq_gang_enter(struct muxq_team *team, const char *name)
{
	struct muxq_gang *gang;
	int err = -ENOENT;

	mutex_lock(&muxq_gangs_mutex);
	gang = muxq_gang_find(name);
	if (gang)
		err = gang->nr_teams < MUXQ_GANG_TEAMS_MAX ? 0 : -EMFILE;
	if (!err) {
		spin_lock_irq(&muxq_sched_lock);
		team->gang = gang;
		gang->nr_teams++;
		gang->nr_queues += !!team->queue;
		list_add_tail(&team->link, &gang->teams);
		muxq_slots_changed();
		spin_unlock_irq(&muxq_sched_lock);
	}
	mutex_unlock(&muxq_gangs_mutex);
	if (!err && team->job)
		muxq_activity_start(team->job);
	return err;
}

static void muxq_gang_leave(struct muxq_team *team)
{
	struct muxq_gang *gang = team->gang;

	if (team->job)
		list_del(&team->job->scheduler_link);
	if (!gang)
		return;
	mutex_lock(&muxq_gangs_mutex);
	spin_lock_irq(&muxq_sched_lock);
	list_del(&team->link);
	gang->nr_teams--;
	gang->nr_queues -= !!team->queue;
	muxq_slots_changed();
	spin_unlock_irq(&muxq_sched_lock);
	if (gang->transient)
		muxq_gang_remove(gang);
	mutex_unlock(&muxq_gangs_mutex);
}

/* Work for an idle gang has to be seen, since it gives the gang its slot back. */
static bool muxq_gang_may_nap(struct muxq_team *team)
{
	return READ_ONCE(team->gang->busy);
}

static void muxq_gang_part(struct muxq_worker *worker)
{
	muxq_set_state(worker, MUXQ_GONE);
	/* It may have been woken for work that it never claimed. */
	muxq_team_recount(worker->team);
	muxq_gang_meet_demand(worker->team);
}

static void muxq_gang_park(struct muxq_worker *worker, bool idle)
{
	muxq_switch_obeyed(&worker->switching);
	if (worker->state != MUXQ_ASLEEP)
		muxq_set_state(worker, MUXQ_ASLEEP);
	muxq_count_sleeper(worker->team, idle);
	muxq_gang_meet_demand(worker->team);
}

static u32 muxq_gang_resume(struct muxq_worker *worker)
{
	muxq_switch_obeyed(&worker->switching);
	/* Being frozen with its gang's job is not having work. */
	if (worker->state == MUXQ_STRAY &&
	    READ_ONCE(current->jobctl) & JOBCTL_TRAP_FREEZE)
		muxq_set_state(worker, MUXQ_BLOCKED);
	muxq_gang_meet_demand(worker->team);
	if (worker->state == MUXQ_STRAY)
		muxq_grace_start();
	return 0;
}

const struct muxq_scheduler muxq_gangs = {
	.check_owner = muxq_gang_check_owner,
	.enter = muxq_gang_enter,
	.leave = muxq_gang_leave,
	.may_nap = muxq_gang_may_nap,
	.part = muxq_gang_part,
	.park = muxq_gang_park,
	.resume = muxq_gang_resume,
	.meet_demand = muxq_gang_meet_demand,
};

struct muxq_gang *muxq_gang_get(struct muxq_queue *q)
{
	struct wait_queue_entry *stand_in;
	struct muxq_gang *gang = NULL;

	spin_lock_irq(&q->lock);
	stand_in = q->stand_in;
	if (stand_in)
		gang = container_of(stand_in, struct muxq_team, stand_in)->gang;
	if (gang)
		kobject_get(&gang->kobj);
	spin_unlock_irq(&q->lock);
	return gang;
}
EXPORT_SYMBOL_GPL(muxq_gang_get);

void muxq_gang_put(struct muxq_gang *gang)
{
	kobject_put(&gang->kobj);
}
EXPORT_SYMBOL_GPL(muxq_gang_put);

/**
 * muxq_gangs_exit() - remove every gang, once there are no teams or slots
 */
void muxq_gangs_exit(void)
{
	struct muxq_gang *gang, *next;

	list_for_each_entry_safe(gang, next, &muxq_slots.gangs, link)
		muxq_gang_remove(gang);
}
