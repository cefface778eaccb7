/* SPDX-License-Identifier: MIT */
/* The two kinds of list that logic/ uses, by their names there. */
#ifndef MUXQ_LISTS_H
#define MUXQ_LISTS_H

#include "util.h"

/* A ring through a head that is no item. */
struct list_head {
	struct list_head *next, *prev;
};

static inline void muxq_list_join(struct list_head *left,
				  struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	muxq_list_join(list, list);
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_add_tail(struct list_head *item, struct list_head *list)
{
	muxq_list_join(list->prev, item);
	muxq_list_join(item, list);
}

static inline void list_del(struct list_head *item)
{
	muxq_list_join(item->prev, item->next);
}

static inline void list_move_tail(struct list_head *item,
				  struct list_head *list)
{
	list_del(item);
	list_add_tail(item, list);
}

#define list_first_entry(list, type, member) \
	container_of((list)->next, type, member)

#define muxq_item_after(node, item, member) \
	container_of((node)->next, typeof(*(item)), member)

#define list_for_each_entry_safe(item, after, list, member)                    \
	for ((item) = muxq_item_after(list, item, member);                     \
	     &(item)->member != (list) &&                                      \
	     ((after) = muxq_item_after(&(item)->member, item, member), true); \
	     (item) = (after))

/* A stack that anyone may push to, and that is only ever taken whole. */
struct llist_node {
	struct llist_node *next;
};

struct llist_head {
	struct llist_node *top;
};

static inline bool llist_empty(const struct llist_head *list)
{
	return !load_relaxed(&list->top);
}

/* Returns whether it was empty. */
static inline bool llist_add(struct llist_node *node, struct llist_head *list)
{
	struct llist_node *top = load_relaxed(&list->top);

	do {
		node->next = top;
	} while (!compare_swap(&list->top, &top, node));
	/* For muxq_engine_push(): pairs with muxq_engine_unlock(). */
	barrier_after_swap();
	return !top;
}

static inline struct llist_node *llist_del_all(struct llist_head *list)
{
	return __atomic_exchange_n(&list->top, NULL, __ATOMIC_SEQ_CST);
}

static inline struct llist_node *llist_reverse_order(struct llist_node *rest)
{
	struct llist_node *done = NULL, *node;

	while ((node = rest)) {
		rest = node->next;
		node->next = done;
		done = node;
	}
	return done;
}

#define llist_for_each_entry_safe(item, after, first, member)                  \
	for ((item) = container_of(first, typeof(*(item)), member);            \
	     (uintptr_t)(item) + offsetof(typeof(*(item)), member) &&          \
	     ((after) = muxq_item_after(&(item)->member, item, member), true); \
	     (item) = (after))

#endif /* MUXQ_LISTS_H */
