// SPDX-License-Identifier: MIT
/* The commands on keys. */
#include <inttypes.h>
#include <stdio.h>

#include "call.h"
#include "request.h"

static void do_get(const struct call *call)
{
	uint64_t shards = store_lock(call->args, call->count);
	size_t i;

	for (i = 0; i < call->count; i++)
		reply_value(call->out, store_find(call->args[i]));
	store_unlock(shards);
}

static void do_mget(const struct call *call)
{
	reply_number(call->out, '*', call->count);
	do_get(call);
}

static bool exists(struct slice key)
{
	return store_find(key);
}

static void count_keys(const struct call *call, bool (*test)(struct slice key))
{
	uint64_t shards = store_lock(call->args, call->count);
	size_t i, count = 0;

	for (i = 0; i < call->count; i++)
		count += test(call->args[i]);
	store_unlock(shards);
	reply_number(call->out, ':', count);
}

static void do_exists(const struct call *call)
{
	count_keys(call, exists);
}

static void do_del(const struct call *call)
{
	count_keys(call, store_delete);
}

/* Needs the key's lock. Returns false when out of memory. */
static bool put(struct slice key, struct slice bytes, int64_t expires_ms)
{
	struct value *value = value_new(bytes, expires_ms);
	bool stored = value && store_set(key, value);

	value_put(value);
	return stored;
}

/* Returns what went wrong, or NULL. */
static const char *add(struct slice key, int64_t step, int64_t *number)
{
	struct value *old = store_find(key);
	struct slice text = { old ? old->data : "0", old ? old->length : 1 };
	char digits[24];

	if (!parse_integer(text, number))
		return NOT_AN_INTEGER;
	if (__builtin_add_overflow(*number, step, number))
		return "increment or decrement would overflow";

	text.data = digits;
	text.length = snprintf(digits, sizeof(digits), "%" PRId64, *number);
	return put(key, text, old ? old->expires_ms : 0) ? NULL :
							   "out of memory";
}

/* The step is the second argument, or 1 if there is none. */
static void count_by(const struct call *call, int sign)
{
	int64_t step = 1, number = 0;
	const char *error;

	if (call->count > 1 && !parse_integer(call->args[1], &step)) {
		error = NOT_AN_INTEGER;
	} else if (__builtin_mul_overflow(step, sign, &step)) {
		error = "decrement would overflow";
	} else {
		uint64_t shards = store_lock(call->args, 1);

		error = add(call->args[0], step, &number);
		store_unlock(shards);
	}
	if (error)
		reply_error(call->out, "%s", error);
	else
		reply_number(call->out, ':', number);
}

static void do_incr(const struct call *call)
{
	count_by(call, 1);
}

static void do_decr(const struct call *call)
{
	count_by(call, -1);
}

/* SET takes at most one option of each group, though as often as one likes. */
enum set_group {
	SET_CONDITION,
	SET_GET,
	SET_EXPIRY,
	SET_GROUPS
};

static const struct set_option {
	const char *name;
	enum set_group group;
	int unit_ms; /* if a time follows */
	bool relative, must_exist;
} set_options[] = {
	{ "nx", SET_CONDITION, .must_exist = false },
	{ "xx", SET_CONDITION, .must_exist = true },
	{ "get", .group = SET_GET },
	{ "keepttl", .group = SET_EXPIRY },
	{ "ex", SET_EXPIRY, .unit_ms = 1000, .relative = true },
	{ "px", SET_EXPIRY, .unit_ms = 1, .relative = true },
	{ "exat", SET_EXPIRY, .unit_ms = 1000 },
	{ "pxat", SET_EXPIRY, .unit_ms = 1 },
};

struct set {
	const struct set_option *chosen[SET_GROUPS];
	int64_t expires_ms;
};

/* Makes a Unix time of @text. Replies only if it fails. */
static bool parse_time(const struct call *call, struct slice text, int64_t min,
		       int unit_ms, int64_t from_ms, int64_t *ms)
{
	if (!parse_integer(text, ms))
		reply_error(call->out, NOT_AN_INTEGER);
	else if (*ms < min || __builtin_mul_overflow(*ms, unit_ms, ms) ||
		 __builtin_add_overflow(*ms, from_ms, ms))
		reply_error(call->out, "invalid expire time in '%s' command",
			    call->name);
	else
		return true;
	return false;
}

/* Replies only if it fails. */
static bool parse_set(const struct call *call, struct set *set)
{
	const struct set_option *end = set_options + ARRAY_SIZE(set_options);
	const struct set_option *option;
	const struct slice *time = NULL;
	size_t i;

	for (i = 2; i < call->count; i++) {
		option = set_options;
		while (option < end && !is(call->args[i], option->name))
			option++;
		if (option == end ||
		    (set->chosen[option->group] ?: option) != option ||
		    (option->unit_ms && ++i == call->count)) {
			reply_error(call->out, "syntax error");
			return false;
		}
		set->chosen[option->group] = option;
		if (option->unit_ms)
			time = &call->args[i];
	}
	option = set->chosen[SET_EXPIRY];
	return !time || parse_time(call, *time, 1, option->unit_ms,
				   option->relative ? store_now_ms() : 0,
				   &set->expires_ms);
}

static void apply_set(const struct call *call, const struct set *set,
		      struct value *new)
{
	const struct set_option *condition = set->chosen[SET_CONDITION];
	uint64_t shards = store_lock(call->args, 1);
	struct value *old = value_get(store_find(call->args[0]));
	bool wanted = !condition || condition->must_exist == !!old;
	bool stored;

	if (old && set->chosen[SET_EXPIRY] && !set->expires_ms)
		new->expires_ms = old->expires_ms;
	stored = wanted && store_set(call->args[0], new);
	store_unlock(shards);

	if (wanted && !stored)
		reply_error(call->out, "out of memory");
	else if (set->chosen[SET_GET])
		reply_value(call->out, old);
	else if (stored)
		do_ok(call);
	else
		reply_value(call->out, NULL);
	value_put(old);
}

static void do_set(const struct call *call)
{
	struct set set = {};
	struct value *new;

	if (!parse_set(call, &set))
		return;
	new = value_new(call->args[1], set.expires_ms);
	if (new)
		apply_set(call, &set, new);
	else
		reply_error(call->out, "out of memory");
	value_put(new);
}

/* PSETEX, PEXPIRE and PTTL are their namesakes in milliseconds. */
static int unit_ms_of(const struct call *call)
{
	return call->name[0] == 'p' ? 1 : 1000;
}

static void reply_stored(const struct call *call, bool stored, const char *text)
{
	if (stored)
		reply_text(call->out, text);
	else
		reply_error(call->out, "out of memory");
}

static void do_setex(const struct call *call)
{
	uint64_t shards;
	int64_t ms;

	if (!parse_time(call, call->args[1], 1, unit_ms_of(call),
			store_now_ms(), &ms))
		return;
	shards = store_lock(call->args, 1);
	reply_stored(call, put(call->args[0], call->args[2], ms), "+OK\r\n");
	store_unlock(shards);
}

static void do_setnx(const struct call *call)
{
	uint64_t shards = store_lock(call->args, 1);

	if (exists(call->args[0]))
		reply_number(call->out, ':', 0);
	else
		reply_stored(call, put(call->args[0], call->args[1], 0),
			     ":1\r\n");
	store_unlock(shards);
}

static void do_mset(const struct call *call)
{
	uint64_t shards = 0;
	bool stored = true;
	size_t i;

	if (call->count % 2) {
		reply_error(call->out, WRONG_COUNT, call->name);
		return;
	}
	for (i = 0; i < call->count; i += 2)
		shards |= store_shard(call->args[i]);
	shards = store_lock_shards(shards);
	for (i = 0; stored && i < call->count; i += 2)
		stored = put(call->args[i], call->args[i + 1], 0);
	store_unlock(shards);
	reply_stored(call, stored, "+OK\r\n");
}

static void do_expire(const struct call *call)
{
	int64_t ms, now = store_now_ms();
	struct value *value;
	uint64_t shards;

	if (!parse_time(call, call->args[1], INT64_MIN, unit_ms_of(call), now,
			&ms))
		return;
	shards = store_lock(call->args, 1);
	value = store_find(call->args[0]);
	reply_number(call->out, ':', !!value);
	if (ms <= now)
		store_delete(call->args[0]);
	else if (value)
		value->expires_ms = ms;
	store_unlock(shards);
}

static void do_ttl(const struct call *call)
{
	uint64_t shards = store_lock(call->args, 1);
	int64_t now = store_now_ms(), unit_ms = unit_ms_of(call);
	struct value *value = store_find(call->args[0]);
	int64_t left = value ? -1 : -2;

	if (value && value->expires_ms)
		left = (value->expires_ms - now + unit_ms / 2) / unit_ms;
	store_unlock(shards);
	reply_number(call->out, ':', left);
}

static void do_flush(const struct call *call)
{
	if (call->count > 1 || (call->count && !is(call->args[0], "sync") &&
				!is(call->args[0], "async"))) {
		reply_error(call->out, "syntax error");
		return;
	}
	store_clear();
	do_ok(call);
}

const struct command key_commands[] = {
	{ "get", 1, 1, .run = do_get },
	{ "set", 2, SIZE_MAX, .run = do_set },
	{ "incr", 1, 1, .run = do_incr },
	{ "incrby", 2, 2, .run = do_incr },
	{ "decr", 1, 1, .run = do_decr },
	{ "decrby", 2, 2, .run = do_decr },
	{ "mget", 1, SIZE_MAX, .run = do_mget },
	{ "mset", 2, SIZE_MAX, .run = do_mset },
	{ "del", 1, SIZE_MAX, .run = do_del },
	{ "unlink", 1, SIZE_MAX, .run = do_del },
	{ "exists", 1, SIZE_MAX, .run = do_exists },
	{ "setnx", 2, 2, .run = do_setnx },
	{ "setex", 3, 3, .run = do_setex },
	{ "psetex", 3, 3, .run = do_setex },
	{ "expire", 2, 2, .run = do_expire },
	{ "pexpire", 2, 2, .run = do_expire },
	{ "ttl", 1, 1, .run = do_ttl },
	{ "pttl", 1, 1, .run = do_ttl },
	{ "flushdb", 0, SIZE_MAX, .run = do_flush },
	{ "flushall", 0, SIZE_MAX, .run = do_flush },
	{},
};
