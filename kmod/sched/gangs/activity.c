// SPDX-License-Identifier: GPL-2.0-only
/* Whether a job in a gang has work, judged by its CPU time. */
#include "activity.h"
#include "slots.h"

/* A job that uses less than one part in this of a CPU is idle. */
#define MUXQ_BUSY_ONE_IN 20
#define MUXQ_BUSY_CHECK_NS (200 * NSEC_PER_MSEC)
/* How long its gang must have run before a job is judged again. */
#define MUXQ_BUSY_TRIAL_NS (80 * NSEC_PER_MSEC)
#define MUXQ_IDLE_TRIAL_NS (5 * NSEC_PER_MSEC)

static LIST_HEAD(muxq_gang_jobs);

static void muxq_activity_check(struct work_struct *work);
static DECLARE_DELAYED_WORK(muxq_activity_work, muxq_activity_check);

static void muxq_activity_judge(struct muxq_job *job)
{
	u64 ran, used, before = job->measured_at;
	struct muxq_gang *gang = job->team->gang;
	bool seems_busy, switched, was_busy = job->busy;

	spin_lock_irq(&muxq_sched_lock);
	ran = muxq_gang_run_time(gang) - job->run_ns;
	spin_unlock_irq(&muxq_sched_lock);
	if (ran < (was_busy ? MUXQ_BUSY_TRIAL_NS : MUXQ_IDLE_TRIAL_NS))
		return;

	used = muxq_job_measure(job);
	job->run_ns += ran;
	seems_busy = used * MUXQ_BUSY_ONE_IN >= ran;
	switched = job->measured_at - before > ran + NSEC_PER_MSEC / 2;

	spin_lock_irq(&muxq_sched_lock);
	/* A freeze and a thaw each wake every thread, which may show in two samples. */
	job->busy = seems_busy &&
		    (was_busy || !switched || job->busy_samples >= 2);
	job->busy_samples = seems_busy && !job->busy ? job->busy_samples + 1 :
						       0;
	if (job->busy)
		muxq_gang_has_work(gang);
	else
		muxq_gang_may_be_idle(gang);
	spin_unlock_irq(&muxq_sched_lock);
}

/*
 * An idle job should soon have its slot back. But a check of one rank may hold up
 * all the others, so every machine checks busy jobs at the same moment.
 */
static void muxq_activity_check(struct work_struct *work)
{
	u64 delay =
		MUXQ_BUSY_CHECK_NS - ktime_get_real_ns() % MUXQ_BUSY_CHECK_NS;
	struct muxq_job *job;

	mutex_lock(&muxq_jobs_mutex);
	muxq_jobs_sweep();
	muxq_jobs_update_usage();
	list_for_each_entry(job, &muxq_gang_jobs, scheduler_link) {
		muxq_activity_judge(job);
		if (!job->busy)
			delay = muxq_check_interval();
	}
	if (!list_empty(&muxq_gang_jobs))
		queue_delayed_work(muxq_jobs_wq, &muxq_activity_work,
				   nsecs_to_jiffies(delay) + 1);
	mutex_unlock(&muxq_jobs_mutex);
}

/**
 * muxq_activity_start() - let a job run in its gang's slots, as a busy one at first
 * @job: one that has just entered its gang
 */
void muxq_activity_start(struct muxq_job *job)
{
	struct muxq_gang *gang = job->team->gang;

	list_add(&job->scheduler_link, &muxq_gang_jobs);
	spin_lock_irq(&muxq_sched_lock);
	job->busy = true;
	job->run_ns = muxq_gang_run_time(gang);
	muxq_gang_has_work(gang);
	if (gang->state == MUXQ_GANG_STOPPED)
		muxq_freezer_set(job->freezer, true, NULL);
	spin_unlock_irq(&muxq_sched_lock);
	queue_delayed_work(muxq_jobs_wq, &muxq_activity_work,
			   nsecs_to_jiffies(MUXQ_BUSY_TRIAL_NS));
}

/**
 * muxq_activity_exit() - stop checking, once there are no jobs
 */
void muxq_activity_exit(void)
{
	cancel_delayed_work_sync(&muxq_activity_work);
}
