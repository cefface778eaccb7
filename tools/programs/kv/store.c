// SPDX-License-Identifier: MIT
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <xxhash.h>

#include "store.h"

#define SHARD_BITS 6 /* a set of shards fits in a uint64_t */
#define ALL_SHARDS (UINT64_MAX >> (64 - (1 << SHARD_BITS)))
#define FIRST_BUCKETS 16

struct entry {
	struct entry *next;
	struct value *value;
	uint64_t hash;
	size_t length;
	char key[];
};

static struct shard {
	pthread_mutex_t lock;
	struct entry **buckets;
	size_t nr_buckets, nr_entries;
} __attribute__((aligned(64))) shards[1 << SHARD_BITS];

static uint64_t seed;
/* When this thread called store_begin(), or 0 after store_end(). */
static __thread int64_t began_ms;

struct value *value_new(struct slice bytes, int64_t expires_ms)
{
	struct value *value = malloc(sizeof(*value) + bytes.length);

	if (!value)
		return NULL;
	value->refs = 1;
	value->expires_ms = expires_ms;
	value->length = bytes.length;
	memcpy(value->data, bytes.data, bytes.length);
	return value;
}

struct value *value_get(struct value *value)
{
	if (value)
		__atomic_add_fetch(&value->refs, 1, __ATOMIC_RELAXED);
	return value;
}

void value_put(struct value *value)
{
	if (value && !__atomic_sub_fetch(&value->refs, 1, __ATOMIC_ACQ_REL))
		free(value);
}

int64_t store_now_ms(void)
{
	struct timespec now;

	if (began_ms)
		return began_ms;
	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

void store_init(void)
{
	struct shard *shard;

	if (getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0)
		err(1, "getrandom");
	for (shard = shards; shard < shards + (1 << SHARD_BITS); shard++) {
		pthread_mutex_init(&shard->lock, NULL);
		shard->nr_buckets = FIRST_BUCKETS;
		shard->buckets = calloc(FIRST_BUCKETS, sizeof(*shard->buckets));
		if (!shard->buckets)
			err(1, "calloc");
	}
}

static uint64_t hash_of(struct slice key)
{
	return XXH3_64bits_withSeed(key.data, key.length, seed);
}

static struct shard *shard_of(uint64_t hash)
{
	return &shards[hash >> (64 - SHARD_BITS)];
}

uint64_t store_shard(struct slice key)
{
	return 1ULL << (shard_of(hash_of(key)) - shards);
}

/* In rising order, so that commands on several keys cannot deadlock. */
uint64_t store_lock_shards(uint64_t set)
{
	uint64_t left;

	if (began_ms)
		return 0;
	for (left = set; left; left &= left - 1)
		pthread_mutex_lock(&shards[__builtin_ctzll(left)].lock);
	return set;
}

uint64_t store_lock(const struct slice *keys, size_t count)
{
	uint64_t set = 0;

	while (count--)
		set |= store_shard(keys[count]);
	return store_lock_shards(set);
}

void store_unlock(uint64_t set)
{
	for (; set; set &= set - 1)
		pthread_mutex_unlock(&shards[__builtin_ctzll(set)].lock);
}

void store_begin(void)
{
	store_lock_shards(ALL_SHARDS);
	began_ms = store_now_ms();
}

void store_end(void)
{
	began_ms = 0;
	store_unlock(ALL_SHARDS);
}

/* Returns the link to the key's entry, or the one that ends its chain. */
static struct entry **find_link(struct slice key, uint64_t hash)
{
	struct shard *shard = shard_of(hash);
	struct entry **link = &shard->buckets[hash & (shard->nr_buckets - 1)];

	for (; *link; link = &(*link)->next)
		if ((*link)->hash == hash && (*link)->length == key.length &&
		    !memcmp((*link)->key, key.data, key.length))
			break;
	return link;
}

static void unlink_entry(struct entry **link)
{
	struct entry *entry = *link;

	*link = entry->next;
	shard_of(entry->hash)->nr_entries--;
	value_put(entry->value);
	free(entry);
}

/* An expired key is removed when someone next asks for it. */
static struct entry **find_live_link(struct slice key)
{
	struct entry **link = find_link(key, hash_of(key));

	if (!*link)
		return NULL;
	if (!(*link)->value->expires_ms ||
	    (*link)->value->expires_ms >= store_now_ms())
		return link;
	unlink_entry(link);
	return NULL;
}

struct value *store_find(struct slice key)
{
	struct entry **link = find_live_link(key);

	return link ? (*link)->value : NULL;
}

bool store_delete(struct slice key)
{
	struct entry **link = find_live_link(key);

	if (link)
		unlink_entry(link);
	return link;
}

void store_clear(void)
{
	uint64_t set = store_lock_shards(ALL_SHARDS);
	struct shard *shard;
	size_t i;

	for (shard = shards; shard < shards + (1 << SHARD_BITS); shard++)
		for (i = 0; shard->nr_entries; i++)
			while (shard->buckets[i])
				unlink_entry(&shard->buckets[i]);
	store_unlock(set);
}

/* Without memory for this, the chains just get longer. */
static void grow(struct shard *shard)
{
	size_t i, count = 2 * shard->nr_buckets;
	struct entry **buckets = calloc(count, sizeof(*buckets));
	struct entry *entry;

	if (!buckets)
		return;
	for (i = 0; i < shard->nr_buckets; i++) {
		while ((entry = shard->buckets[i])) {
			shard->buckets[i] = entry->next;
			entry->next = buckets[entry->hash & (count - 1)];
			buckets[entry->hash & (count - 1)] = entry;
		}
	}
	free(shard->buckets);
	shard->buckets = buckets;
	shard->nr_buckets = count;
}

bool store_set(struct slice key, struct value *value)
{
	uint64_t hash = hash_of(key);
	struct shard *shard = shard_of(hash);
	struct entry **link = find_link(key, hash);
	struct entry *entry = *link;

	if (!entry) {
		entry = malloc(sizeof(*entry) + key.length);
		if (!entry)
			return false;
		*entry = (struct entry){ .hash = hash, .length = key.length };
		memcpy(entry->key, key.data, key.length);
		*link = entry;
		if (++shard->nr_entries > shard->nr_buckets)
			grow(shard);
	}
	value_put(entry->value);
	entry->value = value_get(value);
	return true;
}
