#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: gangs.sh KERNEL
#
# Two parallel programs take turns as gangs across two guests. Each guest runs this
# script again, as "gangs.sh --rank N DIRECTORY", and leaves what it saw there.
# shellcheck disable=SC2016,SC2317
set -u

ctl=build/bin/muxqctl
sys=/sys/kernel/muxq
tsp=(build/bin/muxq-tsp --no-guess)
phold=(build/bin/muxq-timewarp --processes 16 --remote 50)

eventually() {
	local deadline=$((SECONDS + 20))

	until "$@"; do
		((SECONDS < deadline)) || { echo "# rank $rank, never true: $*" && return 1; }
		sleep 0.02
	done
}

# Starts a rank of the rest of the arguments in the gang $1, on the port $2.
start() {
	$ctl run --gang "$1" -- "${@:3}" --size 2 --rank "$rank" --leader "$leader" --port "$2" &
	pids+=($!)
}

side_by_side() {
	local pids=()

	start tsp 7411 "${tsp[@]}" --transport tcp "$work/cities" >"$work/tsp$rank"
	start phold 7412 "${phold[@]}" --transport rdma --end 20 >"$work/phold$rank"
	wait "${pids[0]}" && wait "${pids[1]}" &&
		cat "$sys"/gangs/{tsp,phold}/turns "$sys/slots/switches" >"$work/turns$rank"
}

is_frozen() {
	grep -qs 'frozen 1' "/sys/fs/cgroup/job/muxq-job.$1/cgroup.events"
}

has_events() {
	(($(<"$sys/events") > $1))
}

# The leader's guest kills its ranks while one of the other's is frozen.
lose_a_guest() {
	local pids=() events pid

	events=$(<"$sys/events")
	start tsp 7413 "${phold[@]}" --transport tcp --end 100000 2>"$work/tcp$rank"
	start phold 7414 "${phold[@]}" --transport rdma --end 100000 2>"$work/rdma$rank"
	eventually has_events $((events + 100)) || return
	if [ "$rank" = 0 ]; then
		eventually test -e "$work/frozen" || return
		disown -a
		for pid in "${pids[@]}"; do
			echo 1 >"/sys/fs/cgroup/job/muxq-job.$pid/cgroup.kill" || return
		done
		return
	fi
	eventually is_frozen "${pids[0]}" && eventually is_frozen "${pids[1]}" || return
	: >"$work/frozen"
	for pid in "${pids[@]}"; do
		wait "$pid"
		echo $?
	done >"$work/survivors"
	cat "$sys"/gangs/*/members >>"$work/survivors"
	compgen -G '/sys/fs/cgroup/job/muxq-job.*' >>"$work/survivors" || :
}

if [ "$1" = --rank ]; then
	rank=$2 work=$3 leader=$GUEST_ADDR
	[ "$rank" = 0 ] || leader=$PEER_ADDR
	$ctl gang slots 2 50 && $ctl gang set tsp --slot 0 && $ctl gang set phold --slot 1 &&
		side_by_side && lose_a_guest
	exit
fi

. selftests/lib/tap.sh
. selftests/lib/ranks.sh

run_guests() {
	awk -v cities=60 -v seed=3 -f tools/programs/tsp/random.awk >"$work/cities"
	make -s build/chrony >&2 &&
		MUXQ_BACKEND=kernel tools/vm/run --kernel 6.12 --rdma --cpus 1 --timeout 120 \
			--writable "$work" --peer "tools/vm/sync-clocks $0 --rank 1 $work" -- \
			tools/vm/sync-clocks "$0" --rank 0 "$work"
}

# Whether the file $1 has a line like $2, and all that the rest of the arguments prints.
answers() {
	says "$work/$1" "$2" && MUXQ_BACKEND=epoll "${@:3}" --threads 1 | diff - "$work/$1"
}

took_turns() {
	local count counts

	mapfile -t counts < <(cat "$work"/turns[01])
	echo "# each guest's turns of the two gangs, and its switches: ${counts[*]}"
	for count in "${counts[@]}"; do
		((count >= 5)) || return
	done
	[ ${#counts[@]} = 6 ]
}

survivors_end() {
	says "$work/survivors" $'^1\n1\n0\n0\n$' && says "$work/tcp1" 'rank 0' &&
		says "$work/rdma1" 'rank 0'
}

# One kernel is enough.
if [ "$1" = 6.12 ]; then
	check "two gangs run across two guests" run_guests
	check "muxq-tsp is right over TCP" answers tsp0 length "${tsp[@]}" "$work/cities"
	check "muxq-timewarp is right over RDMA" answers phold0 digest "${phold[@]}" --end 20
	check "they took turns in both guests" took_turns
	check "when one guest's ranks are killed, the other's thaw and end" survivors_end
fi
finish
