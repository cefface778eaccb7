# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Running the parallel programs as ranks on loopback.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs $1 ranks of the rest of the arguments, the leader last, as mpirun would.
ranks() {
	local size=$1 rank pid pids=() status=0
	shift
	for ((rank = size - 1; rank >= 0; rank--)); do
		OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=$size "$@" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=1
	done
	return "$status"
}

# Whether the file $1 matches the pattern $2. Starting grep is slow in a guest.
says() {
	local text=''

	IFS= read -rd '' text <"$1"
	[[ $text =~ $2 ]] && return
	echo "# expected '$2' in: ${text//$'\n'/$'\n# '}"
	return 1
}

# Whether the rest of the arguments ends with status $1 and a message like $2.
fails() {
	local status=$1 message=$2
	shift 2
	"$@" >/dev/null 2>"$work/error"
	[ $? = "$status" ] && says "$work/error" "$message"
}
