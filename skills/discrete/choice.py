"""A Q-learner's choice, without torch."""

from dataclasses import replace

from skills.learned.policy import Policy
from skills.learned.saved import policy_of
from skills.learned.tensors import Tensors


def chooser_of(weights: Tensors) -> Policy:
    """Return a policy whose least output is the cheapest action of a `QLearner`'s net.

    The state's own cost is left out, and the differences are centred where a tanh keeps them apart.
    """
    policy = policy_of(weights)
    weight, bias = (
        last[1:] - last[1:].mean(axis=0) for last in (policy.weights[-1], policy.biases[-1])
    )
    return replace(
        policy, weights=[*policy.weights[:-1], weight], biases=[*policy.biases[:-1], bias]
    )
