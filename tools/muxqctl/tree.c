// SPDX-License-Identifier: MIT
/* Building and reading trees of json-c. */
#include <locale.h>
#include <stdio.h>

#include "args.h"
#include "tree.h"

json_object *child(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

uint64_t number_at(json_object *object, const char *key)
{
	return json_object_get_uint64(child(object, key));
}

const char *text_at(json_object *object, const char *key)
{
	return json_object_get_string(child(object, key)) ?: "";
}

json_object *row_at(json_object *list, size_t index)
{
	return list ? json_object_array_get_idx(list, index) : NULL;
}

json_object *put(json_object *object, const char *key, json_object *value)
{
	return allocated(json_object_object_add(object, key, allocated(value)) ?
				 NULL :
				 value);
}

json_object *put_row(json_object *list, json_object *value)
{
	return allocated(json_object_array_add(list, allocated(value)) ? NULL :
									 value);
}

void put_number(json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_uint64(value));
}

void put_text(json_object *object, const char *key, const char *text)
{
	put(object, key, json_object_new_string(text));
}

void put_value(json_object *object, const char *key, const char *text)
{
	uint64_t value;

	if (parse_number(text, UINT64_MAX, &value))
		put_number(object, key, value);
	else
		put_text(object, key, text);
}

/* printable() then leaves valid UTF-8, or ASCII, whatever the caller's locale. */
void use_utf8(void)
{
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "C");
}

void print_json(json_object *tree, int flags)
{
	flags |= JSON_C_TO_STRING_NOSLASHESCAPE;
	fputs(allocated((char *)json_object_to_json_string_ext(tree, flags)),
	      stdout);
}
