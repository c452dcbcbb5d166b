"""The options that pick among the papers' variants, for train and eval alike."""

from typing import TYPE_CHECKING, Any

import click

from indexer import choices
from retrieval.commands.base import options

if TYPE_CHECKING:
    from retrieval.classify.options import TrainingOptions

_positive = click.FloatRange(0, min_open=True)

method_options = options(
    click.option(
        "--method", type=click.Choice(choices.METHODS), default="linear", show_default=True, help="The classifier."
    ),
    click.option("--feature", type=click.Choice(choices.FEATURES), help="The descriptor [default: the best]."),
    click.option("--layer", type=click.Choice(choices.LAYERS), help="Pool this layer of the regions [softmax]."),
    click.option("--pool", "operator", type=click.Choice(choices.OPERATORS), help="Across regions [max]."),
    click.option("--layout", type=click.Choice(choices.LAYOUTS), help="Which regions pool together [multi]."),
    click.option("--threshold", type=click.FloatRange(0), help="Set smaller pooled attributes to zero."),
    click.option("--temperature", type=_positive, help="Of the soft-max [the preset's]."),
    click.option("--cost", type=_positive, help="The SVM's C [by cross-validation]."),
    click.option("--refine-layer", type=click.Choice((*choices.LAYERS, "resfeats")), help="CARR: softmax is DA2."),
    click.option("--refine-pool", "refine_operator", type=click.Choice(choices.OPERATORS), help="CARR [average]."),
    click.option("--beta", type=click.FloatRange(0, 1, min_open=True), help="CARR: share of context regions [0.025]."),
    click.option("--rounds", type=click.IntRange(1, 10), help="CARR: rounds, the first included [2]."),
    click.option("--network", type=click.Choice(choices.CONVOLUTIONAL_NETWORKS), help="In place of the preset's."),
    click.option("--stage", type=click.Choice(choices.STAGES), help="pca-svm, scnn: the map [res5c]."),
    click.option("--augment", is_flag=True, default=None, help="pca-svm, scnn: 16 views of each image."),
    click.option("--epochs", type=click.IntRange(1), help="scnn: passes over the images [6]."),
    click.option("--seed", type=click.IntRange(0), help="For splits, folds and initial weights [0]."),
)


def training_options(given: dict[str, Any]) -> "TrainingOptions":
    """From the values of `method_options`, less the method."""
    import msgspec

    from indexer.features.pooling import NAMED_POOLINGS, Pooling
    from retrieval.classify.options import TrainingOptions

    values = {name: value for name, value in given.items() if value is not None}
    if changes := {name: values.pop(name) for name in Pooling.__struct_fields__ if name in values}:
        if (named := values.get("feature", "da-multi")) not in NAMED_POOLINGS:
            raise click.UsageError(f"The feature {named} has no regions to pool: leave out --feature.")
        values["feature"] = msgspec.structs.replace(NAMED_POOLINGS[named], **changes)
    return TrainingOptions(**values)
