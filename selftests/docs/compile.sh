#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each public header, and each C example in the docs, compiles as C and as C++.
# It needs no guest and no build.
#
# An example is a "c" block in Markdown, or a block under EXAMPLES in a manual page
# of section 3 or 7. One that has an #include is a whole file. Any other is the body
# of a function, and may use the names in the prelude.
# shellcheck disable=SC2317
set -u -o pipefail
cd "$(dirname "$0")/../.." || exit
. selftests/lib/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

prelude='#include <muxq_rdma.h>
extern struct muxq *q;
extern struct muxq_attach_opts opts;
extern struct muxq_run_opts run;
extern struct sockaddr_storage address;
extern muxq_source source;
extern uint64_t token;
extern int fd, listener;'

# Prints the numbers of the two lines that fence each example in the file $1.
fences() {
	awk '
		/^# / && !open { examples = FILENAME ~ /\.scd$/ && $2 ~ /^EXAMPLES?$/ }
		!/^ *```/ { next }
		open { if (wanted) print open, NR; open = 0; next }
		{ open = NR; wanted = examples || tolower($1) == "```c" }
		END { if (open) print open, NR + 1 }' "$1"
}

# Prints the example between the lines $2 and $3 of $1, as a file whose errors name those.
example() {
	local text

	text=$(echo "#line $(($2 + 1)) \"$1\"" && sed -n "$(($2 + 1)),$(($3 - 1))p" "$1")
	# scdoc takes a backslash as an escape, even in a block.
	[[ $1 != *.scd ]] || text=${text//\\\\/\\}
	if [[ $text = *'#include'* ]]; then
		echo "$text"
	else
		printf '%s\nvoid example(void)\n{\n%s\n}\n' "$prelude" "$text"
	fi
}

# Some warnings come only from the optimiser.
compiles() {
	"$@" -Wall -Wextra -Werror -O2 -Ilibshim/include -c -o "$work/object" "$work/source" 2>&1 |
		sed 's/^/# /'
}

check_both() {
	check "$1 as C" compiles "${CC:-cc}" -xc -std=gnu11
	check "$1 as C++" compiles "${CXX:-g++}" -xc++ -std=c++20
}

# Fails if the files have no example, which would mean that fences() has gone blind.
check_examples() {
	local kind=$1 before=$tap_count file first last
	shift

	for file; do
		while read -r first last; do
			example "$file" "$first" "$last" >"$work/source"
			check_both "$file:$first"
		done < <(fences "$file")
	done
	check "there are examples in $kind" [ "$tap_count" -gt "$before" ]
}

for header in libshim/include/*.h; do
	# Twice, for its guard.
	printf '#include <%s>\n' "${header##*/}"{,} >"$work/source"
	check_both "<${header##*/}>"
done
check_examples "the README" README.md
check_examples "the docs" docs/*.md
check_examples "the manual" docs/man/*.[37].scd
finish
