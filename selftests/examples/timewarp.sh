#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-timewarp commits what a sequential run does, and its ranks fail clearly.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. selftests/lib/ranks.sh

# Few processes and many remote events make for many rollbacks.
phold=(build/bin/muxq-timewarp --processes 7 --population 2 --remote 90 --end 15 --work 5000)
endless=("${phold[@]}" --end 1000000000 --size 2)

agrees() {
	"$@" --stats >"$work/out" 2>"$work/stats" && says "$work/out" "^$reference"
}

ranks_roll_back() {
	agrees ranks 3 "${phold[@]}" "$@" && says "$work/stats" 'undone [1-9][0-9]* antis [1-9]'
}

# Of some 210 events, a window holds about 30.
collects_fossils() {
	agrees "${phold[@]}" --threads 3 && says "$work/stats" $'kept [0-9]{1,2}\n'
}

the_seed_matters() {
	local other

	other=$("${phold[@]}" --sequential --seed 2) && [ "${other#*digest}" != "${reference#*digest}" ]
}

# Sends the bytes $1 to the leader, once it listens, on the new fd $caller.
call_leader() {
	until { exec {caller}<>/dev/tcp/127.0.0.1/7411; } 2>/dev/null; do
		kill -0 "$leader" || return
		sleep 0.1
	done
	printf %b "$1" >&"$caller"
}

outlasts_strangers() {
	SLURM_PROCID=0 SLURM_NTASKS=2 "${phold[@]}" >"$work/out" 2>/dev/null &
	leader=$!
	call_leader 'GET / HTTP/1.0\r\n\r\n' && call_leader '\0\01\0200x' &&
		fails 1 'its options differ' "${phold[@]}" --rank 1 --size 2 --seed 2 &&
		SLURM_PROCID=1 SLURM_NTASKS=2 "${phold[@]}" &&
		wait "$leader" && says "$work/out" "^$reference"
}

# Joins as rank 1 of the one program whose digest is known, and sends a short value.
checks_its_peers() {
	local hello='\0\025\0200muxqcl\0\01\0\0\0\0\0\0\0B\0\02\0\01'

	fails 1 'bad message of type 132 from rank 1' \
		build/bin/muxq-bench-bounds --rank 0 --size 2 --timeout 10 &
	leader=$!
	call_leader "$hello\0" && call_leader "$hello\01\0\01\0204x" && wait "$leader"
}

# Sends signal $1 to rank 1 once it runs, which is when it starts a second thread.
notices() {
	local leader victim tasks=() status=0

	"${endless[@]}" --rank 1 --threads 2 --timeout 10 &
	victim=$!
	fails 1 "$2" "${endless[@]}" --rank 0 "${@:3}" &
	leader=$!
	while [ ${#tasks[@]} -lt 2 ] && kill -0 "$victim"; do
		sleep 0.1
		tasks=("/proc/$victim/task"/*)
	done
	disown "$victim"
	kill "-$1" "$victim"
	wait "$leader" || status=1
	kill -KILL "$victim" 2>/dev/null
	return "$status"
}

reference=$("${phold[@]}" --sequential) || reference=failed

check "the digest depends on the seed" the_seed_matters
check "threads agree, and collect fossils" collects_fossils
check "ranks roll back and agree" ranks_roll_back --threads 2 --engine-threads 1
if [ "$MUXQ_BACKEND" = epoll ]; then
	check "RDMA needs the module" fails 1 'needs the muxq module' \
		"${endless[@]}" --rank 0 --transport rdma
else
	check "ranks agree over RDMA" ranks_roll_back --transport rdma --leader "$GUEST_ADDR"
fi
check "the leader outlasts strangers and other jobs" outlasts_strangers
check "a bad message is noticed" checks_its_peers
check "a rank that dies is noticed" notices KILL 'lost rank 1'
check "a rank that stops is noticed" notices STOP 'rank 1 has been silent' --timeout 2
check "a missing rank is noticed" fails 1 'rank 1 did not join' "${endless[@]}" --rank 0 --timeout 1
check "a missing leader is noticed" fails 1 'cannot reach rank 0.*refused' \
	"${endless[@]}" --rank 1 --timeout 1
finish
