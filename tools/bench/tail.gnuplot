# SPDX-License-Identifier: MIT
# Draws the tail benchmark's curve: gnuplot -c tail.gnuplot CURVE OUTPUT.svg
set terminal svg noenhanced size 720,420 font "sans-serif,13" background "white"
set output ARG2
set title "p99 latency when one request in 200 is slow"
set xlabel "load on 8 workers (%)"
set ylabel "p99 (ms)"
set xrange [5:90]
set logscale y
set grid
set key outside right center Left reverse
plot for [i = 0:7] ARG1 index i with linespoints linewidth 2 title columnheader(1)
