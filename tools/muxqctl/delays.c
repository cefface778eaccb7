// SPDX-License-Identifier: MIT
/* Percentiles of the delay, from its histogram. */
#include <stdio.h>

#include "monitor.h"

static uint64_t samples_in(const char *bucket, json_object *now,
			   json_object *before)
{
	uint64_t last = number_at(child(now, "delays"), bucket);
	uint64_t first = number_at(child(before, "delays"), bucket);

	return last > first ? last - first : 0;
}

uint64_t delay_samples(json_object *now, json_object *before)
{
	json_object_iter bucket;
	uint64_t sum = 0;

	json_object_object_foreachC(child(now, "delays"), bucket)
		sum += samples_in(bucket.key, now, before);
	return sum;
}

struct brief delay_percentile(json_object *now, json_object *before,
			      unsigned int permille)
{
	uint64_t all = delay_samples(now, before), sum = 0, end_us = 0, us;
	struct brief brief = { "-" };
	json_object_iter bucket;

	if (!all)
		return brief;
	json_object_object_foreachC(child(now, "delays"), bucket) {
		if (!parse_number(bucket.key, UINT64_MAX, &us))
			break;
		end_us = us;
		sum += samples_in(bucket.key, now, before);
		if (sum * 1000 >= all * permille)
			return brief_time(end_us * 1e3);
	}
	snprintf(brief.text, sizeof(brief.text), ">%.20s",
		 brief_time(end_us * 1e3).text);
	return brief;
}
