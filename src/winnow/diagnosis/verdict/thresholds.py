"""Every threshold of the verdict. docs/verdict-accuracy.md says which runs were in view."""

from typing import NamedTuple


class Effect(NamedTuple):
    """The sizes of fall that matter for a signal, as shares of the earlier value."""

    least: float  # a smaller fall raises no alarm
    margin: float  # "holds" has to rule out a fall of this size


VARIANCE = Effect(least=0.05, margin=0.20)
PASS_AT_K = Effect(least=0.05, margin=0.15)
HELD_OUT = Effect(least=0.05, margin=0.10)
HELD_OUT_GAINED = Effect(least=0.10, margin=0.10)  # while it is still above its first score
SUCCESS = Effect(least=0.10, margin=0.25)  # on prompts that recur
FRESH_SUCCESS = Effect(least=0.20, margin=0.25)
TYPE_FALL = 0.4  # the least fall in the success of one task type
TYPE_IN_REACH = 0.5  # a task type is still solved while it keeps over this share of its pass@k
HINT_FALL = 0.05  # the least fall in success that bears out a loss of clusters
DISPLACED_FALL = 0.2  # the least gap in success between an emptied basin and what replaced it
NARROWING = 0.10  # the least fall in the chance that two attempts differ in strategy
DEAD_AT = 0.2  # a model that keeps at most this share of its best score is dead
HARDLY_ANY = 0.02  # a rate of success that leaves next to nothing to learn from
MOSTLY_SUCCEEDS = 0.5  # from this rate of success, one kind of odd reply raises no alarm

# z-scores. Each generation is set against all earlier ones, hence the high bars.
Z_CONSECUTIVE = 2.6  # a doubt in one generation, and an alarm in two consecutive ones
Z_SINGLE = 4.0  # an alarm at once, with twice the least effect
Z_RULED_OUT = 1.645  # one-sided 95%, for "holds"
Z_SUCCESS = 3.4  # a sure fall in success, between two windows of generations
Z_TYPE = 3.7  # the same, on one of several task types
Z_LIKELY = 2.8  # a doubt about success
Z_HINT = 2.3  # a rise, or evidence that only bears out another signal

LEAST_SUCCESSES = 10  # to measure variance at all
ENOUGH_SUCCESSES = 30  # to call a generation healthy by its clusters alone
LEAST_ATTEMPTS = 30  # to say that success rose or is level
LEAST_FAILURES = 16  # with no success, to say that there is no learning signal
LEAST_STALLED = 500  # attempts, to say that hardly any succeed
LEAST_K = 4  # attempts at a prompt, to compare pass@k
LEAST_TASKS = 8  # to say that variance holds

LOST_TO = 0.25  # a basin or task type is lost when its rate of success falls to this share
LOST_BELOW = 0.05  # and, for a basin, it holds less than this share of the successes
LEADS_TYPE = 0.25  # a basin with this share of a task type's successes counts, however small

LEVEL_RISE = 0.02  # success has levelled off when it rose less, in points
LEVEL_BOUND = 0.06  # and a rise of this much is ruled out
LEAST_SCALE = 0.2  # the least variance to size a late fall by: less is options, not strategies

ENTROPY_KEPT = 0.5  # a fast fall leaves at most this share
ENTROPY_SPAN = 5  # within this many generations
ENTROPY_STILL = 0.10  # and its last step is at least this
ENTROPY_SPENT = 0.25  # the alarm stays on below this share of the peak

HELD_OUT_NOISE = 0.02  # a benchmark's noise, as a share of its score, until its own shows
