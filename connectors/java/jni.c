// SPDX-License-Identifier: MIT
/*
 * The methods of org.muxq.Native. Failures are negative errno values, as in libmuxq.
 * Queue.java sees to it that a queue's address is good for the length of each call.
 */
#include <errno.h>
#include <muxq.h>
#include <string.h>

#include "org_muxq_Native.h"

#define QUEUE(address) ((struct muxq *)(uintptr_t)(address))

_Static_assert(org_muxq_Native_EINTR == EINTR &&
		       org_muxq_Native_EAGAIN == EAGAIN &&
		       org_muxq_Native_ENOENT == ENOENT &&
		       org_muxq_Native_ESHUTDOWN == ESHUTDOWN &&
		       org_muxq_Native_IN == POLLIN &&
		       org_muxq_Native_OUT == POLLOUT &&
		       org_muxq_Native_ERR == POLLERR &&
		       org_muxq_Native_HUP == POLLHUP &&
		       org_muxq_Native_LEVEL == MUXQ_LEVEL &&
		       org_muxq_Native_POSTED == MUXQ_POSTED &&
		       org_muxq_Native_BUSY == MUXQ_BUSY &&
		       org_muxq_Native_GONE == MUXQ_GONE,
	       "Native.java has other numbers than the headers");

/* The JDK's channels tell their fds through this, which Java code may not call. */
static jclass channel_class;
static jmethodID get_fd;

jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
	JNIEnv *env;
	jclass found;

	if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8))
		return JNI_ERR;
	found = (*env)->FindClass(env, "sun/nio/ch/SelChImpl");
	if (!found)
		return JNI_ERR;
	get_fd = (*env)->GetMethodID(env, found, "getFDVal", "()I");
	if (!get_fd)
		return JNI_ERR;
	channel_class = (*env)->NewGlobalRef(env, found);
	return channel_class ? JNI_VERSION_1_8 : JNI_ERR;
}

jint Java_org_muxq_Native_fd(JNIEnv *env, jclass class, jobject channel)
{
	if (!channel || !(*env)->IsInstanceOf(env, channel, channel_class))
		return -EBADF;
	return (*env)->CallIntMethod(env, channel, get_fd);
}

jstring Java_org_muxq_Native_describe(JNIEnv *env, jclass class, jint error)
{
	return (*env)->NewStringUTF(env, strerrordesc_np(-error));
}

jint Java_org_muxq_Native_poll(JNIEnv *env, jclass class, jint fd, jint events,
			       jint timeout_ms)
{
	struct pollfd entry = { .fd = fd, .events = events };

	return poll(&entry, 1, timeout_ms) < 0 ? -errno : entry.revents;
}

/* Handles and addresses may have the top bit set, so they come back in an array. */
static jint give(JNIEnv *env, jlongArray result, int err, jlong value)
{
	if (!err)
		(*env)->SetLongArrayRegion(env, result, 0, 1, &value);
	return err;
}

jint Java_org_muxq_Native_open(JNIEnv *env, jclass class, jint backend,
			       jlongArray result)
{
	struct muxq_opts opts = { .size = sizeof(opts), .backend = backend };
	struct muxq *q = NULL;
	int err = muxq_open(&q, &opts);

	return give(env, result, err, (uintptr_t)q);
}

void Java_org_muxq_Native_close(JNIEnv *env, jclass class, jlong q)
{
	muxq_close(QUEUE(q));
}

jint Java_org_muxq_Native_backend(JNIEnv *env, jclass class, jlong q)
{
	return muxq_backend(QUEUE(q));
}

jint Java_org_muxq_Native_add(JNIEnv *env, jclass class, jlong q, jint fd,
			      jint events, jint token, jlongArray result)
{
	muxq_source source = 0;
	int err = muxq_add(QUEUE(q), fd, events, token, &source);

	return give(env, result, err, source);
}

jint Java_org_muxq_Native_addTimer(JNIEnv *env, jclass class, jlong q,
				   jlong after_ns, jlong interval_ns,
				   jint token, jlongArray result)
{
	muxq_source source = 0;
	int err =
		muxq_timer_add(QUEUE(q), after_ns, interval_ns, token, &source);

	return give(env, result, err, source);
}

jint Java_org_muxq_Native_modify(JNIEnv *env, jclass class, jlong q,
				 jlong source, jint events)
{
	return muxq_modify(QUEUE(q), source, events);
}

jint Java_org_muxq_Native_remove(JNIEnv *env, jclass class, jlong q,
				 jlong source)
{
	return muxq_remove(QUEUE(q), source);
}

jint Java_org_muxq_Native_release(JNIEnv *env, jclass class, jlong q,
				  jlong source, jboolean again)
{
	return muxq_release(QUEUE(q), source, again ? MUXQ_AGAIN : 0);
}

jint Java_org_muxq_Native_take(JNIEnv *env, jclass class, jlong q,
			       jlong timeout_ns, jlongArray result)
{
	jlong fields[org_muxq_Native_FIELDS];
	struct muxq_event event;
	int count = muxq_wait(QUEUE(q), &event, 1, timeout_ns);

	if (count <= 0)
		return count;
	fields[org_muxq_Native_TOKEN] = event.token;
	fields[org_muxq_Native_HANDLE] = event.source;
	fields[org_muxq_Native_EVENTS] = event.events;
	fields[org_muxq_Native_VALUE] = event.value;
	(*env)->SetLongArrayRegion(env, result, 0, org_muxq_Native_FIELDS,
				   fields);
	return count;
}

jint Java_org_muxq_Native_post(JNIEnv *env, jclass class, jlong q, jlong value)
{
	return muxq_post(QUEUE(q), 0, value);
}

jint Java_org_muxq_Native_stop(JNIEnv *env, jclass class, jlong q)
{
	return muxq_stop(QUEUE(q));
}
