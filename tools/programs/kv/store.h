/* SPDX-License-Identifier: MIT */
/*
 * The keys and values, in shards with a lock each. A value's bytes never change,
 * and it is counted, so a reply can send it long after the lock is dropped.
 */
#ifndef KV_STORE_H
#define KV_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
	const char *data;
	size_t length;
};

struct value {
	unsigned int refs;
	int64_t expires_ms; /* Unix time, or 0 for never; under the key's lock */
	size_t length;
	char data[];
};

struct value *value_new(struct slice bytes, int64_t expires_ms);
struct value *value_get(struct value *value);
void value_put(struct value *value);

int64_t store_now_ms(void);
void store_init(void);

/* Locks the shards of all these keys, and returns what to unlock. */
uint64_t store_lock(const struct slice *keys, size_t count);
/* The same, for an OR of what store_shard() returns. */
uint64_t store_lock_shards(uint64_t shards);
uint64_t store_shard(struct slice key);
void store_unlock(uint64_t shards);

/*
 * Between these the thread has the whole store to itself. Its other calls lock
 * nothing, and its clock stands still, so that no key expires halfway.
 */
void store_begin(void);
void store_end(void);

/* Deletes every key. It takes the locks itself. */
void store_clear(void);

/* These need the key's lock. */
struct value *store_find(struct slice key);
bool store_set(struct slice key, struct value *value); /* takes a reference */
bool store_delete(struct slice key);

#endif
