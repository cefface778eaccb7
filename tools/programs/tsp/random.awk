# SPDX-License-Identifier: MIT
#
# Usage: awk -v cities=N -v seed=N -f random.awk
#
# Prints a TSPLIB file of random points. Every awk gives the same, unlike rand().
function draw() {
	seed = seed * 48271 % 2147483647
	return seed % 10000
}

BEGIN {
	print "TYPE: TSP\nDIMENSION: " cities "\nEDGE_WEIGHT_TYPE: EUC_2D"
	print "NODE_COORD_SECTION"
	for (city = 1; city <= cities; city++) {
		x = draw()
		print city, x, draw()
	}
	print "EOF"
}
