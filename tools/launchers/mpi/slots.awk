# SPDX-License-Identifier: MIT
#
# Usage: awk -v slot=MS -f slots.awk OUTPUT-A OUTPUT-B
#
# From the output of two lockstep jobs, shows when each made its steps while both were
# under way. Fails unless nearly all of one's were in even slots, and the other's in odd.
FNR == 1 { job++ }
$1 == "step" { ends[job, ++steps[job]] = $2 }
$1 != "step" { print "  " (job == 1 ? "A" : "B") ": " $0 }

END {
	from = ends[1, 1] > ends[2, 1] ? ends[1, 1] : ends[2, 1]
	to = ends[1, steps[1]] < ends[2, steps[2]] ? ends[1, steps[1]] : ends[2, steps[2]]
	if (to - from < 10 * slot) {
		print "  The jobs did not overlap for ten slots."
		exit 1
	}
	from += slot - from % slot
	for (job = 1; job <= 2; job++) {
		for (i = 1; i <= steps[job]; i++) {
			if (ends[job, i] < from || ends[job, i] > to)
				continue
			in_slot[job, int(ends[job, i] / slot) % 2]++
			seen[job, int((ends[job, i] - from) * 4 / slot)] = 1
		}
		line = ""
		for (i = 0; i < 64; i++)
			line = line (seen[job, i] ? "#" : ".")
		even[job] = in_slot[job, 0] / (in_slot[job, 0] + in_slot[job, 1])
		printf "  %s: %s %3.0f%% of its steps in even slots\n",
			job == 1 ? "A" : "B", line, 100 * even[job]
	}
	printf "  Each column is %g ms. The jobs overlapped for %.1f s.\n", slot / 4, (to - from) / 1000
	exit !(even[1] > 0.9 && even[2] < 0.1 || even[1] < 0.1 && even[2] > 0.9)
}
