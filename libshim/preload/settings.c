// SPDX-License-Identifier: MIT
/*
 * A program that counts its CPUs must not find the one that it was lent, and
 * what it sets must not be undone when it leaves. So it leaves first.
 */
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "leave.h"

HIDES_VERSION(sched_getaffinity, "GLIBC_2.3.4");
HIDES_VERSION(sched_setaffinity, "GLIBC_2.3.4");
HIDES_VERSION(pthread_getaffinity_np, "GLIBC_2.3.4");
HIDES_VERSION(pthread_setaffinity_np, "GLIBC_2.3.4");
HIDES(pthread_getattr_np);
HIDES(sched_getscheduler);
HIDES(sched_setscheduler);
HIDES(sched_getparam);
HIDES(sched_setparam);
HIDES(pthread_getschedparam);
HIDES(pthread_setschedparam);
HIDES(pthread_setschedprio);
HIDES(getpriority);
HIDES(setpriority);
HIDES(nice);

int sched_getaffinity(pid_t tid, size_t size, cpu_set_t *cpus)
{
	return LEAVE_THEN(sched_getaffinity)(tid, size, cpus);
}

int sched_setaffinity(pid_t tid, size_t size, const cpu_set_t *cpus)
{
	return LEAVE_THEN(sched_setaffinity)(tid, size, cpus);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus)
{
	return LEAVE_THEN(pthread_getaffinity_np)(thread, size, cpus);
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus)
{
	return LEAVE_THEN(pthread_setaffinity_np)(thread, size, cpus);
}

int pthread_getattr_np(pthread_t thread, pthread_attr_t *attr)
{
	return LEAVE_THEN(pthread_getattr_np)(thread, attr);
}

int sched_getscheduler(pid_t tid)
{
	return LEAVE_THEN(sched_getscheduler)(tid);
}

int sched_setscheduler(pid_t tid, int policy, const struct sched_param *param)
{
	return LEAVE_THEN(sched_setscheduler)(tid, policy, param);
}

int sched_getparam(pid_t tid, struct sched_param *param)
{
	return LEAVE_THEN(sched_getparam)(tid, param);
}

int sched_setparam(pid_t tid, const struct sched_param *param)
{
	return LEAVE_THEN(sched_setparam)(tid, param);
}

int pthread_getschedparam(pthread_t thread, int *policy,
			  struct sched_param *param)
{
	return LEAVE_THEN(pthread_getschedparam)(thread, policy, param);
}

int pthread_setschedparam(pthread_t thread, int policy,
			  const struct sched_param *param)
{
	return LEAVE_THEN(pthread_setschedparam)(thread, policy, param);
}

int pthread_setschedprio(pthread_t thread, int priority)
{
	return LEAVE_THEN(pthread_setschedprio)(thread, priority);
}

int getpriority(__priority_which_t which, id_t who)
{
	return LEAVE_THEN(getpriority)(which, who);
}

int setpriority(__priority_which_t which, id_t who, int value)
{
	return LEAVE_THEN(setpriority)(which, who, value);
}

int nice(int increment)
{
	return LEAVE_THEN(nice)(increment);
}
