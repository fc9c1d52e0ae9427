"""The tuned numbers of the search, in one table. Gaps and gains are logarithms of time ratios."""

# PoCL compiles such short rows differently: a kernel with a loop of uneven length gains 17%.
UNROLLED_ROWS = (4, 8)
# How far a measured time may be from the right layout's estimate. Unmodelled work only adds time.
SLOWER_THAN_MODEL = 1.0
FASTER_THAN_MODEL = 0.5
STRIDE_DOUBT = 0.3  # more, as a share of what the model puts down to strides
UNMODELLED_SHARE = 0.7
RARE_LAYOUT_ODDS = 0.4  # of a transpose, and of a contiguous middle axis

# Candidates.
TINY_EDGE_SHARE = 0.001  # such an edge runs in groups of one, which saves PoCL a compile
LARGEST_PROBE_STEP = 8  # so copies of a buffer are at most this many times its size
NEIGHBOURS_TRIED = 4  # stored ranges; refitting each takes a plan of its own
CARRY_OVER_SLACK = 1.1  # how much worse the model may find a size on a neighbouring range

# Screening.
TUNE_MIN_EXPECTED_GAIN = 0.005  # on an H100, 0.001 tries a third more plans for no gain
RULE_OUT_RATIO = 3  # not timed if starting its groups alone takes this many times the best launch
RETIME_GAP = 0.1  # a candidate within this of the leader is timed twice
FINALISTS = 4
FINALIST_GAP = 0.12  # behind the fastest

# The race.
MIN_GAIN = 0.01
DECISIVE_GAIN = 0.5  # a default that is this far behind is left out of the race
CONFIDENCE = 3.0  # standard errors
DROPPING_SHARE = 0.5  # of that margin, by which a rival must trail to be dropped
MIN_ROUNDS = 3
USUAL_ROUNDS = 5
MAX_ROUNDS = 15
RACE_SHARE = 0.5  # of the screening's time, for rounds past the usual ones
TIMINGS_KEPT_FOR_RACE = 4
USUAL_NOISE = 0.02
UNKNOWN_NOISE = 0.15
MAX_WORKLOAD_SLOWDOWN = 1.05  # of any one workload, under a built-in family's new setting

# Shorter launches are timed in batches, by the host's clock.
BATCHED_BELOW = 200e-6
BATCH_SECONDS = 250e-6

# The promise is half a second or a tenth. The rest is for misjudged steps.
LEAST_ALLOWANCE = 0.41
PROCESS_SHARE = 0.085
IMPORT_SECONDS = 0.12  # with the saving of records at exit

# Specialised twins.
HOT_SECONDS = 0.1  # on the device
WARM_SECONDS = HOT_SECONDS / 4  # after which a range is saved up for, and remembered
FIRST_TWIN_SECONDS = 0.7  # on PoCL: starting libclang, an analysis, a build and a trial
# A rerun whose kernels took this long may stake this much on a first twin. That one costs more in a
# rerun, where the program's own builds come from the cache and have not loaded PoCL's compiler.
LONG_RUN_SECONDS, ADVANCE_SECONDS = 6, 1
TIMINGS_A_RANGE = 7
LAUNCHES_IN_A_ROW = 3  # a program that enqueues no more before it waits is not running ahead
ASKING_SECONDS = 3  # after which a range that is no longer launched gets no more work done
FIRST_TWIN_SAVING = 0.6  # the share of a range's time that is expected, before its analysis
LATER_TWIN_ODDS = 0.25  # that another variant does what the first was expected to
TWIN_HORIZON = 2  # a range is expected to run this many times as long again as it has
MIN_TWIN_GAIN = 1.05
AMPLE_TWIN_GAIN = 2  # no smaller variant is tried after such a one
TWIN_ROUNDS = 5
TWIN_RACE_SECONDS = 0.05  # past this time, rounds are run only to settle a doubt
TWIN_DOUBT_SECONDS = 0.5  # and past this much more, no second one holds up a launch
OBVIOUS_TWIN_GAIN = 1.3  # one that needs no second timing
MOST_VALUES_OF_A_CONSTANT = 3  # as many as there are axes
MOST_FACTS_A_RANGE = 8
LAUNCHES_WATCHED = 7  # so that each of three values comes twice
COPIES_SHARE = 1 / 8  # of the device's memory
# Where that is the host's, also at most this share of the process's, plus this many bytes.
COPIES_PROCESS_SHARE = 1 / 4
COPIES_LEAST_BYTES = 32 * 2**20
COPY_BYTES_A_SECOND = 5e8  # for copying, resetting, reading back and comparing them
# What timing an adopted twin again may cost, as a share of its time, by whether its work depends on
# the data; and the least time between two such checks.
RETIMING_SHARE = {False: 0.01, True: 0.08}
RETIMING_SECONDS = 0.1
LOSSES_TO_DROP = 3  # checks in a row

# What `adaptive` may spend on one range, as shares of its time and of the process's.
KERNEL_SHARE = 0.03
OVERSPENDING_SHARE = 0.045
# On an H100's timings with the layout hidden, a first trial is expected to save 0.24 or less where
# the rules guessed right, and mostly 0.4 or more where they guessed wrong.
LARGE_EXPECTED_GAIN = 0.25
MODERATE_EXPECTED_GAIN = 0.05  # enough to overspend once a large gain has been made
SUSPECT_SLOWNESS = 2  # times the model's estimate, where the layout is a guess
PAYBACK_HORIZON = 4  # overspending must repay itself within this many times the kernel's time
ADAPTIVE_MIN_EXPECTED_GAIN = 0.01
ADAPTIVE_ROUNDS = 6
# A winner is timed on this many launches in a row, which spans work that repeats every 2, 3 or 6.
BLOCK_LAUNCHES = 6
# A gain under this many times the widest spread of one plan's timings is raced in blocks.
STEADY_GAIN = 1.5
# What its steps are taken to cost, in seconds.
COUNTING_SECONDS = 0.3e-6
TIMING_SECONDS = 100e-6  # two markers and a second queue add 50 to 100 us on PoCL
SEARCH_SECONDS = {1: 0.0005, 2: 0.002, 3: 0.01}  # by the count of axes
STORING_SECONDS = 0.01
