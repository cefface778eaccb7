#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-tsp reads TSPLIB, and finds what brute force finds, alone or as ranks.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. selftests/lib/ranks.sh

tsp=build/bin/muxq-tsp
head=$'DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n'
matrix=$'DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION\n'

# Whether the rest of the arguments solves the problem named $1.
solves() {
	local name=$1 best
	shift
	IFS= read -rd '' best <"$work/$name.best"
	"$@" --no-guess "$work/$name.tsp" >"$work/out" && says "$work/out" "^$best\$"
}

solves_each() {
	local name

	for name in "$@"; do
		solves "$name" "$tsp" --threads 2 || return
	done
}

reads_an_untidy_file() {
	printf '%s\r\n' $'\xef\xbb\xbfNAME : a b' 'COMMENT : x: 1' 'Type:TSP (me)' '' \
		'DIMENSION : 4 ' 'EDGE_WEIGHT_TYPE : euc_2d' NODE_COORD_SECTION \
		$'2\t3.0e+00\t4' ' 1 0 0' '3 3 0' '4 0 4' DISPLAY_DATA_SECTION '1 5 5' >"$work/untidy"
	$tsp "$work/untidy" >"$work/out" && says "$work/out" $'^length 14\ntour 1 3 2 4\n$'
}

refuses() {
	printf %s "$2" >"$work/bad"
	fails 2 "$1" "$tsp" "$work/bad"
}

# Too large for brute force, but large enough for work and bounds to move.
ranks_share() {
	ranks 3 "$tsp" --no-guess --stats --threads 2 "$work/large.tsp" >"$work/out" 2>"$work/stats" &&
		says "$work/out" "^$alone" && says "$work/stats" 'rank [12] seconds [0-9.]+ nodes [1-9]'
}

# A search ends well even if bounds stay at home. This program does not.
bounds_spread() {
	ranks 3 timeout 20 build/bin/muxq-bench-bounds --bounds 3 "$@" >"$work/out" &&
		says "$work/out" 'informed 3'
}

awk -v dir="$work" -f selftests/lib/tsp.awk
awk -v cities=60 -v seed=3 -f tools/programs/tsp/random.awk >"$work/large.tsp"
alone=$("$tsp" --threads 1 "$work/large.tsp") || alone=failed

check "reads every matrix" solves_each FULL_MATRIX {UPPER,LOWER}{,_DIAG}_{ROW,COL}
check "knows every distance" solves_each EUC_2D CEIL_2D ATT GEO
check "reads an untidy file" reads_an_untidy_file
check "refuses too few cities" refuses ':5: .* ends after 2 of 3' "$head"$'1 0 0\n2 0 1\nEOF\n'
check "refuses a decimal comma" refuses ":4: '0,5' has a comma" "$head"$'1 0,5 0\n'
check "refuses an asymmetric matrix" refuses 'not symmetric' "$matrix"'0 1 2 1 0 3 2 4 0'
check "refuses too many weights" refuses "goes on with '7'" "$matrix"'0 1 2 1 0 3 2 3 0 7'
check "ranks find what brute force finds" solves FULL_MATRIX ranks 2 "$tsp"
check "ranks share a search" ranks_share
check "the engine relays bounds" bounds_spread
check "workers relay bounds" bounds_spread --no-offload
finish
