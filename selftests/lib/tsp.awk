# SPDX-License-Identifier: MIT
#
# Usage: awk -v dir=DIR -f tsp.awk
#
# Writes small TSPLIB files, and beside each NAME.tsp a NAME.best with what
# muxq-tsp must print. That comes from trying every tour.
function draw(range) {
	seed = seed * 48271 % 2147483647
	return seed % range
}

function extend(depth, so_far, tour, last,    city) {
	if (so_far >= best)
		return
	if (depth == n && so_far + weight[last, 1] < best) {
		best = so_far + weight[last, 1]
		best_tour = tour
	}
	for (city = 2; city <= n; city++) {
		if (used[city])
			continue
		used[city] = 1
		extend(depth + 1, so_far + weight[last, city], tour " " city, city)
		used[city] = 0
	}
}

function solve() {
	best = 1e15
	extend(1, 0, "tour 1", 1)
}

function begin(name, type) {
	print "length " best "\n" best_tour >(dir "/" name ".best")
	file = dir "/" name ".tsp"
	print "NAME: " name "\nTYPE: TSP\nDIMENSION: " n >file
	print "EDGE_WEIGHT_TYPE: " type >file
}

function matrix(format,    a, b, row, column) {
	begin(format, "EXPLICIT")
	print "EDGE_WEIGHT_FORMAT: " format "\nEDGE_WEIGHT_SECTION" >file
	for (a = 1; a <= n; a++) {
		for (b = 1; b <= n; b++) {
			row = format ~ /COL/ ? b : a
			column = format ~ /COL/ ? a : b
			if (format ~ /FULL/ || format ~ /DIAG/ && a == b ||
			    format ~ /UPPER/ && row < column ||
			    format ~ /LOWER/ && row > column)
				printf " %d", weight[row, column] >file
		}
		print "" >file
	}
	print "EOF" >file
}

function radians(v) {
	return 3.141592 * (int(v) + (v - int(v)) * 100 / 60) / 180
}

# For GEO, the haversine: not the formula that the program uses.
function distance(type, a, b,    d, h) {
	d = sqrt((x[a] - x[b]) ^ 2 + (y[a] - y[b]) ^ 2)
	if (type == "EUC_2D")
		return int(d + 0.5)
	if (type != "GEO") {
		d /= type == "ATT" ? sqrt(10) : 1
		return int(d) + (int(d) < d)
	}
	h = sin((radians(y[a]) - radians(y[b])) / 2) ^ 2
	h *= cos(radians(x[a])) * cos(radians(x[b]))
	h += sin((radians(x[a]) - radians(x[b])) / 2) ^ 2
	return int(6378.388 * 2 * atan2(sqrt(h), sqrt(1 - h)) + 1)
}

function points(type,    a, b) {
	for (a = 1; a <= n; a++) {
		x[a] = draw(160) - 80 + draw(40) / 100
		y[a] = draw(340) - 170 + draw(40) / 100
		for (b = 1; b < a; b++)
			weight[a, b] = weight[b, a] = distance(type, a, b)
	}
	solve()
	begin(type, type)
	print "NODE_COORD_SECTION" >file
	for (a = 1; a <= n; a++)
		print a, x[a], y[a] >file
	print "EOF" >file
}

BEGIN {
	seed = seed ? seed : 1
	n = cities ? cities : 8
	for (i = 1; i <= n; i++)
		for (j = 1; j < i; j++)
			weight[i, j] = weight[j, i] = draw(100000)
	solve()
	matrix("FULL_MATRIX")
	split("UPPER_ROW LOWER_ROW UPPER_COL LOWER_COL", halves)
	for (i = 1; i <= 4; i++) {
		matrix(halves[i])
		sub(/_/, "_DIAG_", halves[i])
		matrix(halves[i])
	}
	n = n < 6 ? n : 6
	points("EUC_2D")
	points("CEIL_2D")
	points("ATT")
	points("GEO")
}
