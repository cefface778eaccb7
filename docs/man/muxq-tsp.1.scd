muxq-tsp(1)

# NAME

muxq-tsp, muxq-timewarp - parallel programs on muxq

# SYNOPSIS

*muxq-tsp* [_OPTION_]... _FILE_

*muxq-timewarp* [_OPTION_]...

# DESCRIPTION

*muxq-tsp* prints a shortest tour of the 3 to 128 cities in a TSPLIB _FILE_.

*muxq-timewarp* simulates PHOLD with Time Warp, and prints the count and a digest of
the committed events.

Each runs as threads of one process, or as ranks on several hosts. Give every rank the
same options and input. There is no authentication, so use a network that you trust.
*--help* lists all the options, with those of the problems themselves.

# OPTIONS

*--threads* _N_
	Workers; by default one for each CPU, or one with several ranks.

*--rank* _R_ *--size* _N_
	By default, as *mpirun*(1) or *srun*(1) says. Rank 0 prints the answer.

*--leader* _HOST_, *--port* _N_
	Where rank 0 runs; by default 127.0.0.1 and 7411.

*--transport* *tcp*|*rdma*
	By default TCP. RDMA needs both modules.

*--timeout* _SECONDS_
	How long a rank may be missing or silent; by default 30.

*--stats*
	Print the time and counts on standard error.

# EXIT STATUS

2 for bad options or input, and 1 if a rank dies, falls silent or sends a bad message.

# SEE ALSO

*muxqctl*(1), *muxq*(7)
