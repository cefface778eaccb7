#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-pipeline's cores go where its backlog is.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/tap.sh

ctl=build/bin/muxqctl

cores_follow_the_slow_stage() {
	build/bin/muxq-pipeline stages 1000 | tee /dev/stderr | awk '
		NR > 1 {
			for (stage = 1; stage <= 3; stage++)
				if (stage != $1 && ($(2 * stage) >= $(2 * $1) ||
				    $(2 * stage + 1) >= $(2 * $1 + 1)))
					wrong = 1
		}
		END { exit wrong || NR != 4 }' &&
		[ "$(</sys/kernel/muxq/groups/stages/entitled_ns)" -gt 0 ]
}

names_a_missing_group() {
	local output

	! output=$(build/bin/muxq-pipeline missing 2>&1) &&
		[[ $output == *'cannot join the group'* ]]
}

$ctl group cpus 0-1
$ctl group set stages --cores 2
check "the cores follow the slow stage" cores_follow_the_slow_stage
check "a missing group is an error" names_a_missing_group
$ctl group remove stages
$ctl group cpus none
finish
