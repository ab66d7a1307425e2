"""The numbers that decide how a campaign spends its time."""

# Defaults of the settings.
BUDGET_SECONDS = 600.0
TOP_K = 10
ITERATIONS = 10
PAPER_CASES = 1000

# Preparation. With a cached index, this much of it counts as cached too and is within the budget.
CACHED_PREPARATION_SECONDS = 10.0
# The search for seeds is split among at most so many executors.
MOST_HARVEST_PARTS = 8
ADMIT_CALLS = 300
ADMIT_SHARE = 0.5
SEEDS_PER_API = 16
PAPER_SEEDS_PER_API = 100

# Partners.
# So many times K neighbours are fetched, to find K of different names among them.
NEIGHBOUR_FACTOR = 8
# An API with less weight gets half as many.
MINOR_WEIGHT = 0.3
NAMESAKES = 5
RELATED = 3
WRAPPERS_PER_OP = 3
WRAPPERS = 4
LOOKALIKES = 2
SPELLING = 60
RARE_PARAMETER_FAMILIES = 4
OPS_PER_SEED = 3
MENTIONED = 16
# The shortest name that may be a part of another.
LEAST_FACTOR = 3
# Of NumPy and SciPy: so many namesakes, and so many near functions.
REFERENCES = 2
# Of each other library: so many namesakes, so many that are spelt alike, and so many near ones.
COUNTERPARTS = 3
# Another function is tried before a namesake only if it has so many times the weight.
NAMESAKE_FACTOR = 1.25
# An API with less than this share of its library's highest weight has no counterparts.
COUNTERPART_WEIGHT_SHARE = 0.25
SEEDS_PER_PARTNER = 3
POOL_VALUES = 8
POOL_VALUE_BYTES = 4096
POOL_NAME_SIMILARITY = 75

# Sources that are matched and synthesized ahead of the executor, for each worker.
PROPOSALS_AHEAD = 12

# Under a budget, verifying a source may take this much of an even share of all time.
VERIFY_SHARE = 0.4
VERIFY_LEAST_SECONDS = 0.1

# Batches under a number of cases.
COUNTED_BATCH_CASES = 1000
COUNTED_SLOW_SHARE = 0.02

# Batches under a budget.
# All first batches together get this share of the budget, but no more than so many seconds.
# Most findings come from a source's first cases, so a longer budget must not delay those.
FIRST_PASS_SHARE = 0.3
FIRST_PASS_SECONDS = 90.0
FIRST_BATCH_CASES = 2000
FIRST_BATCH_LEAST_SECONDS = 0.08
FIRST_BATCH_MOST_SECONDS = 1.0
BATCH_CASES = 5000
BATCH_SECONDS = 0.4
SLOW_BATCH_CASES = 40
SLOW_BATCH_SECONDS = 1.0
SLOW_SHARE = 0.1
# A compiler takes about this long to start. A smaller share is not begun, unless asked for.
SLOW_LEAST_SECONDS = 20.0
SLOW_AFTER_SECONDS = 120.0
# A compiler whose batches take less than this tests more for its time, and gets a larger share.
QUICK_COMPILER_SECONDS = 1.3
QUICK_COMPILER_SHARE = 0.2
# The suite `programs` tests the compilers better, so beside it they get this part of their share.
SLOW_BESIDE_PROGRAMS = 0.3
CORPUS_SIZE = 24
LEAST_WEIGHT = 0.01
GAPS_PER_SOURCE = 200
GAP_REASON_LENGTH = 300

# A source's share of the time is its weight times the boosts that its last batch earned.
SYSTEMATIC_BOOST = 4.0
NEW_OUTCOME_BOOST = 2.0
CRASHING_BOOST = 0.25
CRASHING_DEATH_SHARE = 0.1
NEVER_VALID_BOOST = 0.25
EXHAUSTED_BOOST = 0.1
EXHAUSTED_DISTINCT_SHARE = 0.7

# Examining. Its share is capped only while some sources have had no batch.
EXAMINE_SHARE = 0.4
EXAMINE_SECONDS = 3.0
EXAMINE_LEAST_SECONDS = 0.2
# A group whose case was noise is sampled again, up to this many cases in all.
SAMPLES_PER_GROUP = 3
# What an examination is taken to cost before any has been timed.
EXAMINE_GUESS_SECONDS = 0.5
DRAIN_MARGIN = 1.25

# The suites' shares of the time. Each is multiplied by what the suite has found of late, relative
# to what all have found in as much time, but by no more than this factor either way.
SUITE_SHARES = {"calls": 0.46, "programs": 0.3, "accuracy": 0.14, "laws": 0.1, "models": 1.0}
MOST_YIELD_FACTOR = 3.0
YIELD_HALF_LIFE_SECONDS = 150.0
# So many bugs are added on both sides of that ratio, so that one lucky find changes little.
YIELD_DOUBT = 1.0
# `calls` and `laws` have at least this factor until each source or law has had a turn.
FIRST_PASS_FACTOR = 1.3
# Once each of its APIs or laws has had a round, a suite keeps this part of its share.
LATER_ROUNDS_SHARES = {"calls": 0.8, "accuracy": 0.3, "laws": 0.3, "models": 0.3}

# Programs. Beside the calls they begin after this long, since a compiler is slow to start.
PROGRAMS_AFTER_SECONDS = 30.0
# This part of the programs is built around an API whose turn it is. The rest are mostly patterns.
FOCUS_SHARE = 0.5
# After so many other APIs, one of those that models use most gets another turn.
COMMON_EVERY = 4
OTHER_INGREDIENTS = 12
SEEDS_PER_INGREDIENT = 4
# The programs for each API in the first pass of a stage without values.
SWEEP_SEEDS = 5
PROGRAM_EXAMINE_SECONDS = 25.0
PROGRAM_GUESS_SECONDS = 5.0

# Under --cases, a round of accuracy, laws or models counts as so many.
CASES_PER_STUDY = 1000

# Kept back from the budget to store the results, print the report and stop the services.
CLOSING_SECONDS = 2.5
CLOSING_SHARE = 0.005
CLOSING_MOST_SECONDS = 10.0

# Housekeeping.
COMMIT_SECONDS = 1.0
PROGRESS_SECONDS = 0.25
USAGE_SECONDS = 3.0
FAILURES_PER_SOURCE = 3
