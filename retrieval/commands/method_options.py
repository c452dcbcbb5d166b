"""The options that pick among the papers' variants, for train and eval alike."""

from typing import TYPE_CHECKING, Any

import click

from indexer import choices
from retrieval.commands.base import Decorator, options

if TYPE_CHECKING:
    from retrieval.classify.options import TrainingOptions

_positive = click.FloatRange(0, min_open=True)


def _only_value(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one value: run the command once for each.")
    return values[0] if values else None


def single_option(*names: str, **settings: Any) -> Decorator:
    """An option that is refused when repeated, where click would silently keep the last value."""
    return click.option(*names, multiple=True, callback=_only_value, **settings)


variant_options = options(
    single_option("--layer", type=click.Choice(choices.LAYERS), help="Pool this layer of the regions [softmax]."),
    single_option("--pool", "operator", type=click.Choice(choices.OPERATORS), help="Across regions [max]."),
    single_option("--layout", type=click.Choice(choices.LAYOUTS), help="Which regions pool together [multi]."),
    single_option("--normalisation", type=click.Choice(choices.NORMALISATIONS), help="Of pooled attributes."),
    single_option("--threshold", type=click.FloatRange(0), help="Set smaller pooled attributes to zero."),
    single_option("--temperature", type=_positive, help="Of the soft-max [the preset's]."),
    single_option("--cost", type=_positive, help="The SVM's C [by cross-validation]."),
    single_option("--refine-layer", type=click.Choice(choices.REGION_FEATURES), help="CARR: softmax is DA2."),
    single_option("--refine-pool", "refine_operator", type=click.Choice(choices.OPERATORS), help="CARR [average]."),
    single_option("--beta", type=click.FloatRange(0, 1, min_open=True), help="CARR: share of context regions [0.025]."),
    single_option("--rounds", type=click.IntRange(1, 10), help="CARR: rounds, the first included [2 to 4]."),
    click.option("--fuse/--no-fuse", default=None, help="CARR: whether all rounds vote, or only the last."),
    click.option("--positive-evidence/--all-evidence", default=None, help="CARR: how the first round scores regions."),
    single_option("--network", type=click.Choice(choices.CONVOLUTIONAL_NETWORKS), help="In place of the preset's."),
    single_option("--stage", type=click.Choice(choices.STAGES), help="pca-svm, scnn: the map [res5c]."),
    click.option("--augment", is_flag=True, default=None, help="pca-svm, scnn: 16 views of each image."),
    click.option("--channel-maxima/--no-channel-maxima", default=None, help="pca-svm: join them to the map."),
    single_option("--epochs", type=click.IntRange(1), help="scnn: passes over the images [6]."),
    single_option("--seed", type=click.IntRange(0), help="For splits, folds and initial weights [0]."),
)
method_options = options(
    single_option(
        "--method", type=click.Choice(choices.METHODS), help="The classifier [default: the one that suits the labels]."
    ),
    single_option("--feature", type=click.Choice(choices.FEATURES), help="The descriptor [default: the best]."),
    variant_options,
)


def training_options(given: dict[str, Any]) -> "TrainingOptions":
    """From the values of `method_options`, less the method."""
    from msgspec.structs import replace

    from indexer.features.pooling import NAMED_POOLINGS, Pooling
    from retrieval.classify.options import TrainingOptions

    values = {name: value for name, value in given.items() if value is not None}
    pooling_changes = {name: values.pop(name) for name in Pooling.__struct_fields__ if name in values}
    if pooling_changes:
        feature = values.get("feature", "da-multi")
        if feature not in NAMED_POOLINGS:
            raise click.UsageError(f"The feature {feature} has no regions to pool: leave out --feature.")
        values["feature"] = replace(NAMED_POOLINGS[feature], **pooling_changes)
    return TrainingOptions(**values)
