#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxqctl gang, run --gang and follow, and what they refuse.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/muxqctl.sh

gangs=/sys/kernel/muxq/gangs
own=$(grep ^0:: /proc/self/cgroup)
own=/sys/fs/cgroup${own#0::}
spin=(sh -c 'while :; do :; done')

# Starting sleep is slow in a guest.
nap() {
	read -rt "$1" <>"$work/fifo" || :
}

eventually() {
	local deadline=$((SECONDS + 10))

	until "$@"; do
		((SECONDS < deadline)) || { echo "# never true: $*" && return 1; }
		nap 0.01
	done
}

# Whether the cgroup $1 has a process, and its "frozen" is $2.
frozen_is() {
	local events

	[ -d "$1" ] && read -rd '' events <"$1/cgroup.events"
	[[ ${events:-} == *"populated 1"*"frozen $2"* ]]
}

# Starts a job in the gang $1, with the slot $2. Sets $pid to its launcher, and $job.
start() {
	$ctl run --gang "$1" --slot "$2" -- "${@:3}" &
	pid=$! job=$own/muxq-job.$!
	eventually frozen_is "$job" ''
}

# Whether the launcher $1 ends with the status $3 when it is sent the signal $2.
ends() {
	kill "-$2" "$1"
	wait "$1" 2>/dev/null
	[ $? = "$3" ]
}

# Looks at the cgroups $1 and $2 in the middle of eight slots of 100 ms. Whether the
# first is frozen in even and odd slots should be $3, and the second $4.
frozen_by_slot() {
	local right=0 looks now odd

	for ((looks = 0; looks < 8; looks++)); do
		now=${EPOCHREALTIME/./}
		printf -v now 0.%06d $((150000 - now % 100000))
		nap "$now"
		odd=$((${EPOCHREALTIME/./} / 100000 % 2))
		frozen_is "$1" "${3:odd:1}" && frozen_is "$2" "${4:odd:1}" && right=$((right + 1))
	done
	echo "# as expected in $right of $looks slots"
	# The host can hold a guest up for longer than a slot.
	((right >= 6))
}

keeps_the_other_fields() {
	$ctl gang set kept --slot 3 --cpus 1 && $ctl gang set kept --owner nobody &&
		prints $'^Slots: 2 of 100 ms\nClock: .*\nkept +nobody +1 +stopped +0 .* 1\n' \
			"${nobody[@]}" "$ctl" gang
}

keeps_a_slot_beyond_the_count() {
	$ctl gang slots 4 100 && says /sys/kernel/muxq/gangs/kept/slot '^3' && $ctl gang slots 2 100
}

user_needs_a_cgroup() {
	fails 125 'cannot make the cgroup .*systemd-run' "${nobody[@]}" "$ctl" run --gang kept true
}

user_runs_in_a_delegated_cgroup() {
	mkdir "$own/user" && chown nobody "$own"/user{,/cgroup.procs} && (
		echo 0 >"$own/user/cgroup.procs" &&
			fails 125 'only an admin' "${nobody[@]}" "$ctl" run --gang a true &&
			prints $'/user/muxq-job.[0-9]+\n.*Cpus_allowed_list:\t1\n' \
				"${nobody[@]}" "$ctl" run --gang kept cat /proc/self/{cgroup,status}
	) && rmdir "$own/user" && [ -d "$gangs/kept" ]
}

passes_a_signal() {
	start a 0 sh -c 'trap "exit 9" USR1; : >"$0"; while :; do :; done' "$work/ready" &&
		eventually test -e "$work/ready" && ends "$pid" USR1 9
}

# The status would not tell this from an exit with 143, but our shell's remark does.
dies_as_the_job_does() {
	{ $ctl run --gang a sh -c 'kill $$'; } 2>"$work/out"
	says "$work/out" Terminated
}

take_turns() {
	start a 0 "${spin[@]}" && first=$pid first_job=$job &&
		start b 1 "${spin[@]}" && eventually frozen_by_slot "$first_job" "$job" 01 10
}

ranks_must_agree() {
	fails 125 "node1: gang 'a' has slot 0 already" "$ctl" run --gang a --slot 1 true &&
		fails 125 "node1: the slots here are 2x100, not 4x100" "$ctl" run --gang a --slots 4x100 true &&
		$ctl run --gang a --slots 2x100 true &&
		fails 125 "'a' has the CPUs 0-1 already" "$ctl" run --gang a --cpus 0 true
}

cleans_up() {
	ends "$pid" TERM 143 && [ ! -e "$job" ] && [ ! -e "$gangs/b" ]
}

# It has several processes, because thawing each costs it some CPU time.
lends_an_idle_slot() {
	local status

	start idle 1 sh -c 'for i in 1 2 3 4 5 6; do read -r _ <>"$1" & done; : >"$0"; wait' \
		"$work/asleep" "$work/idle" && eventually test -e "$work/asleep" && nap 0.3 &&
		eventually frozen_by_slot "$first_job" "$job" 00 10
	status=$?
	printf '\n%.0s' {1..6} 1<>"$work/idle"
	wait "$pid" && return "$status"
}

follows_a_cgroup() {
	local other=$own/other spinner

	mkdir "$other" && $ctl follow --gang b --slot 1 "$other" || return
	"${spin[@]}" &
	spinner=$!
	echo "$spinner" >"$other/cgroup.procs" && nap 0.2 &&
		eventually frozen_by_slot "$first_job" "$other" 01 10 && ends "$spinner" TERM 143 &&
		rmdir "$other" && eventually test ! -e "$gangs/b"
}

# Whether the job still takes turns, and then goes with its gang when it is killed.
outlasts_its_launcher() {
	eventually frozen_by_slot "$first_job" "$job" 01 10 && echo 1 >"$job/cgroup.kill" &&
		eventually test ! -e "$job" && eventually test ! -e "$gangs/b"
}

survives_a_kill() {
	start b 1 "${spin[@]}" && ends "$pid" KILL 137 && outlasts_its_launcher
}

daemonises() {
	start b 1 setsid --fork "${spin[@]}" && wait "$pid" && outlasts_its_launcher
}

# With one slot of a minute for each, no switch can be what lets the signal through.
is_cancelled_outside_its_slot() {
	local slot=$((EPOCHSECONDS / 60 % 2)) began

	((EPOCHSECONDS % 60 < 48)) || { nap 12 && slot=$((!slot)); }
	began=$SECONDS
	$ctl gang slots 2 60000 && $ctl gang set a --slot "$slot" && start b $((!slot)) "${spin[@]}" &&
		eventually frozen_is "$job" 1 && ends "$pid" TERM 143 && [ ! -e "$job" ] &&
		((SECONDS - began < 12)) && ends "$first" TERM 143
}

removes() {
	$ctl gang remove a && $ctl gang remove kept && $ctl gang slots 4 100 &&
		prints 'Slots: 4 of 100 ms.*no gangs' "$ctl" gang
}

mkfifo "$work"/{fifo,idle}
hostname node1
# Setting the clock leaves it unsynchronised.
date -s now >/dev/null
check "rejects actions" rejects 'is not slots|takes|go with' gang what slots --slot=1
check "rejects lengths" rejects 'from 1 to 60000' 'gang slots 2' 60001
check "rejects counts" fails 2 'from 1 to 256 slots' "$ctl" gang slots 0 100
check "rejects names" rejects 'cannot name a gang' 'gang set' ../a
check "rejects slots" rejects 'whole number' 'gang set a --slot' 4294967295
check "rejects lists" rejects 'list of CPUs' 'gang set a --cpus' ''
check "refuses a missing CPU" fails 1 'no CPU 9' "$ctl" gang set a --cpus 9
check "refuses to remove what is not there" fails 1 "no gang 'a'" "$ctl" gang remove a
check "sets the slots" "$ctl" gang slots 2 100
check "keeps the other fields, and lists for anyone" keeps_the_other_fields
check "keeps a slot beyond the count" keeps_a_slot_beyond_the_count
check "run rejects options" rejects 'go with --gang|not go together' 'run --group a' --slot=1 --gang=a

mode=$(stat -c %a /dev/muxq)
chmod 666 /dev/muxq
check "a user cannot set a gang" fails 1 'only an admin' "${nobody[@]}" "$ctl" gang set a
check "a user needs a cgroup" user_needs_a_cgroup
check "a user runs in a delegated cgroup" user_runs_in_a_delegated_cgroup
chmod "$mode" /dev/muxq

check "run cannot find" fails 127 'No such file' "$ctl" run --gang a no-such-program
check "run passes the status on, and warns of the clock" \
	fails 3 "^muxqctl: node1: the clock is not synchronised[^"$'\n]*\n$' "$ctl" run --gang a sh -c 'exit 3'
check "run passes a signal on" passes_a_signal
check "run dies as the job does" dies_as_the_job_does
check "two spinning jobs are frozen in turn" take_turns
check "ranks must agree" ranks_must_agree
check "refuses to remove a gang in use" fails 1 "'a' is in use" "$ctl" gang remove a
check "the cgroup and a transient gang go with the job" cleans_up
check "an idle job's slot is lent" lends_an_idle_slot
check "follow needs a cgroup" fails 1 'not a directory of cgroup v2' "$ctl" follow --gang b "$work"
check "follow freezes a cgroup in turn, until it is removed" follows_a_cgroup
check "a killed launcher does not free its job" survives_a_kill
check "a daemon stays in its gang" daemonises
check "a job is cancelled outside its slot" is_cancelled_outside_its_slot
check "removes everything" removes
finish
