"""Algorithm 1 as published, as settings of the one learner."""

from skills.task.conditions import Conditions, Sensing, TrainingConditions
from skills.task.environment import Task
from skills.task.rewards import PaperWeights
from skills.training.settings import Ddpg, Networks, Settings, WarmStart

EPISODES, EPISODE_TICKS = 500, 700
LAYERS = (600, 400, 300)
EXACT = Conditions(sensing=(Sensing(noise=(0.0, 0.0), gyro_noise=(0.0, 0.0)),))


def paper_settings(reward: PaperWeights, episodes: int = EPISODES, seed: int = 0) -> Settings:
    """The paper gives no learning rates or noise, so these are Lillicrap et al.'s."""
    return Settings(
        seed=seed,
        task=Task(
            observation="paper",
            paper_reward=reward,
            references="set_points",
            conditions=TrainingConditions(**dict(EXACT)),
            episode_ticks=EPISODE_TICKS,
        ),
        networks=Networks(
            actor=LAYERS,
            output="sigmoid",
            critic=LAYERS,
            layer_norm=False,
            action_layer=1,
            hints=False,
        ),
        warm_start=WarmStart(updates=0),
        ddpg=Ddpg(
            steps=episodes * (EPISODE_TICKS + 1),  # a restart takes a step
            vehicles=1,
            updates_per_step=1,
            batch=60,
            replay=200_000,
            least_replay=100,
            discount=0.99,
            returns=1,
            reward_scale=1.0,
            target_rate=0.001,
            critic_rate=1e-3,
            actor_rate=1e-4,
            noise=0.2,
            noise_reversion=0.15,
            final_share=1.0,
            smoothness=0.0,
            deploy="actor",
        ),
        evaluations=min(episodes, 10),
        keep="last",
        checkpoint_seconds=120.0,
    )


ABLATION_EPISODES = 50
SMALLER_A = 0.2
# Figure 5 adds the terms of equation 20 one by one. The last run narrows the tracking term.
ABLATIONS = {
    "tracking_only": PaperWeights(effort=0.0, change=0.0),
    "with_effort": PaperWeights(change=0.0),
    "all_terms": PaperWeights(),
    "smaller_a": PaperWeights(a=SMALLER_A),
}


def experiments(episodes: int = EPISODES, seed: int = 0) -> dict[str, Settings]:
    """Return every run that the figures need, by name."""
    short = min(episodes, ABLATION_EPISODES)
    ablations = {name: paper_settings(reward, short, seed) for name, reward in ABLATIONS.items()}
    return {"published": paper_settings(PaperWeights(), episodes, seed)} | ablations
