# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# What the tests of muxqctl share. $ctl is a copy that any user can run.
. selftests/lib/tap.sh
. selftests/lib/ranks.sh

chmod 755 "$work"
cp build/bin/muxqctl "$work"
ctl=$work/muxqctl
nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)

# Whether the rest of the arguments succeeds, and prints something like $1.
prints() {
	"${@:2}" >"$work/out" 2>&1 && says "$work/out" "$1"
}

# Whether each of the arguments after the first two is a bad last word for $2.
rejects() {
	local word

	for word in "${@:3}"; do
		# shellcheck disable=SC2086
		fails 2 "$1" "$ctl" $2 "$word" || return
	done
}
