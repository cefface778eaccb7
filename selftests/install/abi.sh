#!/bin/bash
# SPDX-License-Identifier: MIT
#
# tools/abi/check, on a copy of the tree with one change at a time.
# shellcheck disable=SC2317
set -u
cd "$(dirname "$0")/../.." || exit
. selftests/lib/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -a --parents Makefile connectors debian libshim logic selftests tools uapi \
	build/{lib,obj/{libshim,logic}} "$work"
cd "$work" || exit
tools/abi/check --renew >/dev/null || exit

api=libshim/include/muxq.h abi=uapi/muxq_abi.h map=libshim/libmuxq.map

relink() {
	[ "$1" != "$map" ] || { touch "$map" && MAKEFLAGS='' make -s lib; }
}

# Edits the file $3 with the sed script $4. The check must exit with $1 and say $2.
gives() {
	local output status

	cp -p "$3" original
	sed -i "$4" "$3"
	cmp -s original "$3" && return 1
	relink "$3"
	output=$(tools/abi/check 2>&1)
	status=$?
	mv original "$3"
	relink "$3"
	[ "$status" = "$1" ] && grep -q -- "$2" <<<"$output" && return
	echo "# ${output//$'\n'/$'\n'# }"
	return 1
}

breaks() {
	check "refused: $1" gives 1 "^  - .*$2" "$3" "$4"
}

adds() {
	check "allowed: $1" gives 0 'It has [0-9]* more' "$2" "$3"
}

breaks 'two members swapped' 'muxq_entry member __u64 value' $abi \
	'/^struct muxq_entry/,/^}/{s/ value;/ claimed_ns;/;t;s/ claimed_ns;/ value;/}'
breaks "a member's sign" 'int32_t error' $api 's/\tint32_t error;/\tuint32_t error;/'
breaks 'a longer event' 'muxq_event size' $api 's/\tuint64_t claim_cell;/& uint64_t last;/'
breaks 'an option put first' 'muxq_opts member uint32_t backend' $api \
	's/\tuint32_t backend;/\tuint64_t first;\n&/'
breaks "a callback's arguments" 'gone' $api 's/(\*gone)(uint64_t token, /(*gone)(/'
breaks "an ioctl's number" MUXQ_IOC_STOP $abi '/define MUXQ_IOC_STOP/s/0x49/0x3f/'
breaks "an ioctl's direction" MUXQ_IOC_POST $abi '/define MUXQ_IOC_POST/s/_IOW/_IOWR/'
breaks 'a constant' MUXQ_GONE $api 's/define MUXQ_GONE 2/define MUXQ_GONE 3/'
breaks 'a constant removed' MUXQ_NO_SPIN $api '/define MUXQ_NO_SPIN/d'
breaks 'an enumerator put first' MUXQ_POLICY_AUTO $api 's/\tMUXQ_POLICY_AUTO,/MUXQ_NEW, &/'
breaks "a function's arguments" 'function int muxq_post' $api \
	'/^int muxq_post/s/uint64_t value/uint32_t value/'
breaks 'a typedef' 'typedef uint64_t muxq_source' $api 's/^typedef uint64_t/typedef int64_t/'
breaks 'a symbol hidden' 'muxq_leave@MUXQ_1' $map '/muxq_leave;/d'
breaks "a symbol's version" 'muxq_open@MUXQ_1' $map 's/MUXQ_1/MUXQ_OTHER/'

adds 'an ioctl and its struct' $abi \
	'/define MUXQ_IOC_STOP/a struct muxq_new { __u64 a; };\n#define MUXQ_IOC_NEW _IOW(0xB9, 0x3f, struct muxq_new)'
adds 'an enumerator put last' $api 's/\tMUXQ_POLICY_ALWAYS,/& MUXQ_NEW,/'
adds 'an option put last' $api 's/\tuint64_t patience_ns;/& uint64_t last;/'
adds 'a use for reserved room' $abi 's/reserved\[3\]/use, reserved[2]/'
adds 'a function' $api '/^int muxq_stop/a int muxq_new(void);'
adds 'a symbol of a new version' $map \
	'/muxq_hidden_find;/d; /^MUXQ_PRIVATE/i MUXQ_NEW { global: muxq_hidden_find; };'
finish
