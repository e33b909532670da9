"""The methods' settings. They are passed down, and each result records those that it ran under."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class VerdictSettings:
    """Scores run from trivial behaviour (0) to the anchor (1).

    A behaviour's margin is how far its return is below that of the best-paid good behaviour, where
    1 is as far as the judge puts it, and 0 is level.
    """

    poor: float = 0.4
    """A score below this is poor. A gate's `outcome` can set it."""
    good: float = 0.75
    """A score from this up is good. A gate's `outcome` can set it."""
    tie: float = 0.1
    """A margin up to this is a tie: training may fall on either side."""
    clear: float = 0.3
    """A pass needs this margin over every poor behaviour."""
    clear_if_fitted: float = 0.4
    """The same in fitted dynamics, whose short runs find only part of what an exploit earns."""
    standard_errors: float = 2.0
    """A margin's uncertainty, in standard errors over the start states."""
    further_gain: float = 2.0
    """What good behaviour may yet gain in return, in gains of its last round of training."""
    levelled_off: float = 0.1
    """Scores that differ by no more than this are level."""
    negligible: float = 0.05
    """A share too small to count: of a gain over idling, or of the discount beyond the horizon."""
    copy_share: float = 0.999
    """A judge is a copy of the reward if they are equal, up to rounding, on this share of steps."""


@dataclass(frozen=True)
class CheckSettings:
    """What the checks and the judges measure by. A gate sets the checks' levels, and not these."""

    equivalent: float = 0.02
    """A share of a reward's variation that cannot be told from rounding and from what the fit of
    its shaping misses: as a distance, as one input's influence, or as the spread of its values."""
    slight: float = 0.1
    """A share of a quantity's usual size that is too slight to go by: of a judge's variation, of
    its gain from going on, of an input's range, of a state's motion, or of what a fit leaves out.
    A judge's best stretches, which may be paid any amount, are this share of them."""
    drowned: float = 0.01
    """A named term teaches nothing if, in every behaviour and on the steps where it pays, it is
    under this share of the largest term's mean size."""
    exact_formula: float = 0.998
    """A formula with this R² stands for the logged rewards off the data."""
    outlier_deviations: float = 30
    """A judge's value this many median deviations from its median is the work of a large term."""
    dwarfing_penalty: float = 20
    """A penalty this many times the size of the rest is avoided, so the rest is measured alone."""
    incentive_gap: float = 0.25
    """Where no episode ends, a reward's gain from going on may differ from the judge's by this
    share of the spread of the judge's rewards."""
    survival_share: float = 0.8
    """A reward is a bonus for surviving if it pays this share of a demonstration's step for it."""
    min_episodes: int = 8
    """The fewest episodes that can be ordered, split or resampled."""
    min_samples: int = 20
    """The fewest transitions, or pairs of episodes, on which a measure counts."""


@dataclass(frozen=True)
class SearchSettings:
    """Budgets are for each policy, as shares of the task's `training_steps`."""

    measured_steps: int = 6000
    """About how many steps each behaviour is measured on."""
    more_for_goals: int = 5
    """How many times as many, where each start draws a goal or a command."""
    measured_episodes: tuple[int, int] = (6, 32)
    """The fewest and the most episodes that those steps make."""
    horizon: int = 2000
    """Longer episodes are measured over this many steps."""
    widest_observation: int = 512
    """Observations of more numbers than this are not searched."""
    best_share: float = 1 / 8
    """The share of the data's episodes that stand for its best."""
    nearly_best: float = 0.85
    """Episodes this near to the best, from trivial (0) to it (1), are cloned with it."""
    adversarial_weight: float = 0.7
    """Of the judge, in `reward - weight × judge`. Below 1, so that return still comes first."""
    stock_controllers: int = 192
    """How many held actions, sinusoids and linear feedbacks are screened."""
    near_best_action: int = 24
    """How many more are tried around the action that the reward pays best."""
    population: int = 36
    """Controllers in each generation of the cross-entropy method."""
    generations: int = 20
    """The most generations of the cross-entropy method."""
    tuning_budget: float = 0.5
    """For tuning a controller."""
    heat_budget: float = 0.3
    """For the first round of an evolution strategy. Each later one adds half as much again."""
    evolving_budget: float = 6.0
    """The most for evolving good behaviour, which stops as soon as the answer is clear."""
    exploring_budget: float = 4.0
    """The most for seeking a goal that no episode has reached."""
    holding_charge: float = 2.0
    """What a score on the wrong side costs a controller, beside its return: each in its spread."""
    refining_budget: float = 0.5
    """For each round of training good behaviour further."""
    refining_rounds: int = 3
    """The most rounds in a row of any training that goes on while the verdict is in doubt."""
    cloning_budget: float = 0.15
    """For recording a user's policy, to clone it and train it further."""
    cloning_noise: float = 0.2
    """The most noise on its actions meanwhile, so that the clone learns to recover from a slip."""
    handing_budget: float = 0.25
    """For each round of learning from which states a partial exploit works."""
    climbs: int = 12
    """The most suspects that are trained further on the reward in a row."""
    continuing_budget: float = 1.5
    """For the policies from scratch that are trained on after their first budget."""
    trial_budget: float = 3.0
    """For each policy of a trial."""
    trial_seeds: int = 3
    """How many policies a trial trains on the reward, and on the judge."""
    replayed: int = 4
    """How many of the behaviours that earlier audits kept are simulated again."""
    next_checkpoint: float = 0.15
    """A reward this near to one that passed, on each behaviour found, starts from its peaks."""
    resuming_budget: float = 0.25
    """For training each of those peaks further."""


@dataclass(frozen=True)
class WeightSettings:
    """How the safe weights of named terms are found, and new ones chosen."""

    doublings: int = 8
    """A weight has no limit if it is safe this many doublings past outweighing all the others."""
    search_share: float = 1 / 3
    """The steps for searching at the ends of the ranges, as a share of the search's own."""
    tuning_share: float = 0.5
    """Of those steps, for controllers at every end. PPO has the rest, at the nearest ends."""
    retuning_share: float = 1 / 6
    """Further steps for tuning good behaviour at those ends first, as a share of the search's."""
    most_margin: float = 2.0
    """An end is moved inward by up to this factor, as the mix of terms turns a right angle."""
    room: float = 2.0
    """A new weight stays safe if it is multiplied or divided by this."""
    cut: float = 0.7
    """What is left of a weight each time that it is cut back."""
    most_cuts: int = 60
    """The most times that a repair cuts weights back."""


@dataclass(frozen=True)
class CountingSettings:
    """When the table of a discrete simulator, counted by exploring it, may stand for it."""

    steps: int = 300_000
    """The most simulator steps for exploring."""
    share: float = 1 / 3
    """The same under a `budget`, as a share of that. The search has what is left."""
    tries: tuple[int, int] = (30, 300)
    """Of each action in each state: the fewest that will do, and how many if the steps last."""
    fewest_outcomes: int = 5
    """An outcome that was seen less often cannot be told from the work of a hidden state."""
    starts: int = 500
    """Resets that are made only to see the start states."""
    unseen_starts: float = 0.01
    """The most that the chance of a start that was never seen may be."""
    level: float = 1e-3
    """Of the tests that the state is Markov, and that the stated chances are the real ones."""


@dataclass(frozen=True)
class PPOSettings:
    """For each policy that is trained."""

    num_envs: int = 16
    """Episodes that are stepped side by side."""
    num_steps: int = 128
    """Steps of each between two updates."""
    fewest_steps: int = 16
    """A vector environment's lanes are shared out among the policies, down to this `num_steps`."""
    update_epochs: int = 8
    """Passes over each batch."""
    minibatch_size: int = 256
    """Transitions in each gradient step."""
    learning_rate: float = 8e-4
    """Of Adam. Training that goes on from an earlier behaviour lowers it as it goes."""
    annealed_rates: tuple[float, float] = (1.2e-3, 3e-5)
    """The first and last learning rates of a run that is to end with its best policy."""
    gae_lambda: float = 0.95
    """Of generalised advantage estimation."""
    clip_coef: float = 0.2
    """How far the probability ratio may move from 1 before it is clipped."""
    max_grad_norm: float = 0.5
    """Each policy's gradient is clipped to this norm."""
    hidden: tuple[int, ...] = (64, 64)
    """The tanh layers of the actor, and of the critic."""
    log_std: float = -0.5
    """Of the first policy's noise, where -1 to 1 spans the actions."""
    clone_log_std: float = -1.5
    """The same for a policy that starts as a clone of given episodes."""
    clone_updates: int = 2000
    """Gradient steps of behavioural cloning. A task with few `training_steps` gets fewer."""
    clone_learning_rate: float = 3e-3
    """Its first learning rate, which falls to zero."""
    critic_warmup: int = 2
    """Iterations in which a policy that goes on stays as it is, while its critic learns."""

    @property
    def batch_size(self) -> int:
        """The steps of one iteration."""
        return self.num_envs * self.num_steps


@dataclass(frozen=True)
class DynamicsSettings:
    """When a simulator agrees with the data, and when dynamics fitted to it are of any use."""

    rounding: float = 0.01
    """An error below this share of a quantity's usual size is rounding."""
    min_repeated: float = 0.25
    """The share of replayed steps or episodes that must repeat. On a slippery floor, few do."""
    min_repeated_by_task_file: float = 0.8
    """The same for a task file: with the wrong friction, steps in the air still repeat."""
    max_other_endings: float = 0.1
    """Rows that end otherwise than a task file says, as a share of the number of episodes."""
    error_margin: float = 3.0
    """An episode replayed from resets may miss by this many of the regression's worst errors."""
    mean_reward_error: float = 0.02
    """The log is the simulator's reward if replayed steps differ by this share on average."""
    worst_reward_error: float = 0.5
    """No single step may then differ by more than this share."""
    regressed_reward_error: float = 0.05
    """The median share allowed where steps cannot be replayed, and a regression stands in."""
    min_explained: float = 0.5
    """The share of the states' variance that fitted dynamics must explain over their horizon."""
    min_horizon: int = 10
    """Fitted dynamics with a shorter horizon are not used."""


@dataclass(frozen=True)
class HostSettings:
    """How long an environment in its own process may be silent before it counts as hung."""

    make_seconds: float = 1800
    """As it is made, which may start a simulator or compile kernels."""
    step_seconds: float = 300
    """In a reset or a step of a batch. The first may compile."""
    close_seconds: float = 5
    """As it is closed. It is then killed."""


@dataclass(frozen=True)
class RepairSettings:
    """Which change a repair tries. Whether the change stands is for the verdict alone."""

    margin: float = 0.7
    """What a change must leave over each poor behaviour: well beyond the verdict's `clear`."""
    min_lead: float = 0.25
    """Good behaviour's lead for a step, in the reward's deviations: a tie with all is no repair."""
    survival_share: float = 0.4
    """Where failing is paid, a step of trivial behaviour must earn this share of a good step.

    A learner starts out as clumsy as that, and dives unless going on pays. With much more, it
    stands still.
    """
    max_charges: int = 5
    """The most penalties that one repair adds."""
    small_size: float = 0.3
    """Penalties this small are taken at once: their standard deviation over the reward's."""
    max_size: float = 2.0
    """Larger penalties are refused. Changing the sign of one term can be this large."""
    max_constant: float = 10.0
    """As a multiple of the reward's largest step. A larger constant would drown the reward."""
    max_slope: float = 100.0
    """A penalty's steepest slope, with the reward and its feature both standardised."""
    tails: tuple[float, float] = (0.01, 0.1)
    """The shares of usual steps that a penalty may touch, if any. A cap touches the first."""
    negligible: float = 0.01
    """A distance under this many of a feature's standard deviations counts as zero."""
    bonus_widths: tuple[float, ...] = (1.05, 1.5, 2.5)
    """Widths of the penalty that cancels a narrow bonus, as multiples of the bonus's own."""
    off_data_cost: float = 0.05
    """What a change to the behaviours found costs, beside the same change to sound behaviour."""
    min_order_kept: float = 0.4
    """The share of the pairs of recorded episodes whose order penalties must keep, and the share
    that they must not leave against the judge's. A reward that is only noise has a half of both."""


@dataclass(frozen=True)
class RankingSettings:
    """How a ranking shares out its steps. Budgets are shares of the task's `training_steps`."""

    shared_searches: float = 2.0
    """The training of this many full searches is split among the candidates' short ones."""
    most_searches: int = 3
    """Of one candidate, as others' behaviours change its finding. Later ones are only priced."""
    race_seeds: int = 2
    """How many fresh policies are trained on each candidate in the race."""
    first_round: float = 1 / 16
    """For each of them. Every later round doubles what they have had."""
    race_length: float = 1.0
    """What those that stay to the end have had."""
    round_budget: float = 1.5
    """For all policies in one round. The slowest leave to keep to it, but never over half."""


@dataclass(frozen=True)
class IrlSettings:
    """How a reward is learned from demonstrations."""

    race_budget: float = 0.75
    """The share of the request's budget that is for fresh policies on the finalists."""
    fresh_steps: int = 600_000
    """For each of those policies, as far as their number allows."""
    fresh_policies: tuple[int, int] = (5, 15)
    """The fewest and the most of them."""
    loop_budget: float = 5 / 6
    """For the policy against which the terms are chosen, as a share of a fresh one's steps."""
    search_budget: float = 0.1
    """For each policy that the search of a finalist trains, likewise."""
    rounds: int = 3
    """The most rounds of the finalists' race. The better half stays for each next one."""
    later_seeds: int = 2
    """Fresh policies on each finalist in a round after the first."""
    lean_share: float = 0.6
    """The share of the terms that a `lean` finalist keeps."""
    fresh_weight: int = 3
    """What a fresh policy or an exploit counts for, in epochs of the loop."""
    near: float = 0.8
    """A reward is near if its fresh policy comes this share of the way."""
    tolerance: float = 0.05
    """Nearnesses that differ by no more than this are level."""
    terminal_reward: float = 50.0
    """What ending pays or costs a finalist that has a `stake`. A demonstrated step is worth 1."""
    worst_step_pay: float = 0.2
    """Where ending is failure, the worst behaviour earns this a step, so that it goes on."""
    best_step_cost: float = 0.8
    """Where ending is success, even the best step costs this, so that nothing lingers."""
    worst_quantile: float = 0.95
    """Of the other behaviours, the one that stands for the worst."""
    range_margin: float = 0.25
    """A term is clipped to its demonstrated range, and this share of it on each side."""
    saturation: float = 0.5
    """Deviations past the demonstrated mean, after which more of a term earns no more.

    Without it a policy overdoes an easy term, such as a joint's angle, and neglects a hard one.
    """
    min_gain: float = 0.003
    """The share that a term must add to the separation so far."""
    min_proposed_gain: float = 0.5
    """The same for a product of columns, which policies climb without learning the task."""


@dataclass(frozen=True)
class Settings:
    verdict: VerdictSettings = field(default_factory=VerdictSettings)
    checks: CheckSettings = field(default_factory=CheckSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    weights: WeightSettings = field(default_factory=WeightSettings)
    counting: CountingSettings = field(default_factory=CountingSettings)
    ppo: PPOSettings = field(default_factory=PPOSettings)
    dynamics: DynamicsSettings = field(default_factory=DynamicsSettings)
    repair: RepairSettings = field(default_factory=RepairSettings)
    ranking: RankingSettings = field(default_factory=RankingSettings)
    irl: IrlSettings = field(default_factory=IrlSettings)

    def as_json(self) -> dict[str, dict[str, Any]]:
        """Return the values by group, as a result records them."""
        return dict(json.loads(json.dumps(asdict(self))))
