"""Context-aware region refining: `fit` is the paper's Algorithm 1, and `decide` its Algorithm 2.

The first round trains on all regions pooled. Each later round lets the rounds so far pick every picture's best regions
for each class, pools those, and trains again. The folds of a cross-validation are further runs, trained side by side.
"""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.methods.choice import PAPER_ROUNDS
from retrieval.classify.methods.context import Context, map_contexts, plan_of
from retrieval.classify.methods.linear import apply_linear
from retrieval.classify.options import TrainingOptions


def boosting_weights(signs: Array, decisions: Array) -> Array:
    """Alpha of Eq. 3, for each classifier. Half an error is added to both sides, so that it is always finite."""
    counted = signs != 0
    errors = ((signs * decisions <= 0) & counted).sum(axis=0)
    successes = counted.sum(axis=0) - errors
    return np.log((successes + 0.5) / (errors + 0.5)).clip(1e-3).astype(np.float32)


def _voting_rounds(count: int, options: TrainingOptions) -> range:
    return range(count - 1, count) if options.fuse is False else range(count)


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    from retrieval.classify.methods.carr_rounds import RoundTrainer  # Spares `decide` the import of SciPy.

    round_count = options.rounds or PAPER_ROUNDS
    trainer = RoundTrainer(examples, signs, options)
    rounds: list[Array] = []
    votes = np.zeros(signs.shape, np.float32)
    total_alpha = np.zeros(signs.shape[1:], np.float32)
    for number in range(round_count):
        weights, decisions = trainer.refining_round(rounds) if rounds else trainer.first_round()
        alpha = boosting_weights(signs, decisions)
        rounds.append(weights * alpha[..., None])
        if number in _voting_rounds(round_count, options):
            votes += alpha * decisions
            total_alpha += alpha
    # Dividing by the sum of the alphas keeps classes comparable, and changes no choice of region.
    kept = {f"round{number}": weights[0] / total_alpha[0, :, None] for number, weights in enumerate(rounds)}
    return kept, votes / total_alpha


def _round_decisions(context: Context, earlier: list[Array], weights: Array) -> Array:
    """[pictures, classes] by one round's weights. The `earlier` rounds choose the regions."""
    if not earlier:
        return apply_linear(np.hstack([context.descriptor, context.pool_all()]), weights)
    pooled = context.pool_chosen(context.context_regions(earlier))
    from_regions = np.einsum("pcw,cw->pc", pooled, context.refining_weights(weights))
    from_descriptor = context.descriptor @ weights[:, : context.descriptor.shape[1]].T
    return from_descriptor + from_regions + weights[:, -1]


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    rounds = [weights[f"round{number}"] for number in range(len(weights))]
    voting = _voting_rounds(len(rounds), options)

    def decisions_of(context: Context) -> Decisions:
        votes = [_round_decisions(context, rounds[:number], rounds[number]) for number in voting]
        return Decisions(np.sum(votes, axis=0), context.telling_boxes(rounds))

    return map_contexts(decisions_of, examples, plan_of(examples.recipe, options))
