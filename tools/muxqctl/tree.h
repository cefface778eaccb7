/* SPDX-License-Identifier: MIT */
/* A missing key reads as 0, "" or an empty list. */
#ifndef MUXQCTL_TREE_H
#define MUXQCTL_TREE_H

#include <json-c/json.h>

#include "errors.h"

#define for_each_row(row, list)                                           \
	for (size_t row##_index = 0; ((row) = row_at(list, row##_index)); \
	     row##_index++)

json_object *child(json_object *object, const char *key);
uint64_t number_at(json_object *object, const char *key);
const char *text_at(json_object *object, const char *key);
json_object *row_at(json_object *list, size_t index);
/* These return @value, which now belongs to the tree. */
json_object *put(json_object *object, const char *key, json_object *value);
json_object *put_row(json_object *list, json_object *value);
void put_number(json_object *object, const char *key, uint64_t value);
void put_text(json_object *object, const char *key, const char *text);
/* A number if @text is one. */
void put_value(json_object *object, const char *key, const char *text);
/* Call this before reading any name that will go into JSON or a metric. */
void use_utf8(void);
void print_json(json_object *tree, int flags);

#endif
