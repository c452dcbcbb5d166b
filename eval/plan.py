"""Settles an experiment before any photo is read. Every option is either put to use or refused."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from eval.datasets.dataset import ClassificationDataset, Dataset, Published, RankingDataset
from eval.datasets.registry import dataset_named
from eval.experiment import Experiment
from indexer.choices import MAP_METHODS
from indexer.errors import LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.features.pooling import Pooling, pooling_of
from indexer.presets import DEFAULT_PRESET, PRESETS, Recipe
from retrieval.classify.methods.choice import default_method, has_own_regions, settled_options, variant_name
from retrieval.classify.options import TrainingOptions

_PROTOCOL_OPTIONS = ("per_class", "patch", "limit", "joint", "server")
# What needs no layer of its own among a recipe's stored codes.
_FREE_LAYERS = ("softmax", "fc3", "patches", "resfeats")


@dataclass(frozen=True)
class Plan:
    name: str
    dataset: Dataset
    # The keywords for the data set's reader.
    protocol: dict[str, Any]
    # What the photos are indexed with.
    recipe: Recipe
    options: TrainingOptions
    # The classifier, if there is one.
    method: str | None
    # The name of the variant, and that with its features.
    variant: str
    setting: str

    @property
    def network(self) -> str:
        return self.options.network if self.method in MAP_METHODS else self.recipe.network

    def published(self) -> Published | None:
        """A figure for the same variant and protocol. Among several, that with the most similar features."""
        protocol = {name: True if isinstance(value, Path) else value for name, value in self.protocol.items()}
        figures = [
            figure
            for figure in self.dataset.published
            if figure.method == self.variant and figure.protocol.items() <= protocol.items()
        ]
        return max(figures, key=self._likeness, default=None)

    def _likeness(self, figure: Published) -> tuple[bool, bool]:
        return figure.network == self.network, figure.regions == self.recipe.regions


def _refuse(option: str, name: str) -> LookalikeError:
    return LookalikeError(f"the option {option.replace('_', '-')} has no effect on {name}: leave it out")


def _protocol(experiment: Experiment, dataset: Dataset) -> dict[str, Any]:
    protocol = dict(dataset.options)
    for option in _PROTOCOL_OPTIONS:
        value = getattr(experiment, option)
        if value and option not in protocol:
            raise _refuse(option, experiment.dataset)
        if value:
            protocol[option] = Path(value).expanduser().resolve() if option == "joint" else value
    if "seed" in protocol:
        protocol["seed"] = experiment.options.seed
    return protocol


def _refuse_classifier_options(experiment: Experiment, allowed: tuple[str, ...]) -> None:
    if experiment.method:
        raise _refuse("method", experiment.dataset)
    defaults = TrainingOptions()
    for option in defaults.__struct_fields__:
        if option not in allowed and getattr(experiment.options, option) != getattr(defaults, option):
            raise _refuse(option, experiment.dataset)


def _refuse_unused_regions(recipe: Recipe, variant: str) -> None:
    if has_own_regions(recipe):
        raise LookalikeError(
            f"{variant} does not use the regions of the preset {recipe.name}: "
            "choose the feature da-multi, or leave out that preset, the network and the regions"
        )


def _keeping_layers(recipe: Recipe, *layers: str | None) -> Recipe:
    missing = sorted({layer for layer in layers if layer and layer not in (*_FREE_LAYERS, *recipe.layers)})
    return recipe if recipe.has_cell_map or not missing else recipe.vary(layers=(*recipe.layers, *missing))


def _preset_name(recipe: Recipe) -> str:
    return f"{recipe.name} with {recipe.model.architecture}" if recipe.model else recipe.name


def _region_features(recipe: Recipe, pooling: Pooling) -> str:
    codes = "crops" if recipe.codes == "literal" else "boxes in one pass"
    normalisation = "log attributes" if pooling.normalisation == "log" else "RootSIFT"
    temperature = f" at temperature {pooling.temperature}" if pooling.temperature else ""
    return f"{recipe.network}, {recipe.region_count} {recipe.regions} {codes}, {normalisation}{temperature}"


def _plan_ranking(experiment: Experiment, dataset: Dataset, protocol: dict[str, Any]) -> Plan:
    _refuse_classifier_options(experiment, allowed=("feature",))
    recipe = experiment.recipe or PRESETS[DEFAULT_PRESET]
    feature = experiment.options.feature or ("da-multi" if has_own_regions(recipe) else None)
    FeatureSet(recipe).space(feature)  # Refuses one that the preset lacks.
    pooling = pooling_of(feature)
    if pooling:
        variant = pooling.name
        features = _region_features(recipe, pooling.settled(prefer_log=recipe.whiten_attributes))
        setting = f"{_preset_name(recipe)}: {variant} ({features})"
        recipe = _keeping_layers(recipe, pooling.layer)
    else:
        variant = str(feature or "the default search")
        setting = f"{_preset_name(recipe)}: {variant}"
        _refuse_unused_regions(recipe, variant)
    return Plan(experiment.dataset, dataset, protocol, recipe, TrainingOptions(feature), None, variant, setting)


def _plan_text_search(experiment: Experiment, dataset: Dataset, protocol: dict[str, Any]) -> Plan:
    _refuse_classifier_options(experiment, allowed=())
    recipe = PRESETS["fast"]
    if experiment.recipe not in (None, recipe):
        raise LookalikeError("a search by text is the same in every preset: leave out the preset, model and regions")
    return Plan(experiment.dataset, dataset, protocol, recipe, TrainingOptions(), None, "text search", "text search")


def _plan_proposals(experiment: Experiment, dataset: Dataset, protocol: dict[str, Any]) -> Plan:
    _refuse_classifier_options(experiment, allowed=())
    recipe = experiment.recipe or PRESETS["fast"]
    of_presets = [(preset.network, preset.codes) for preset in PRESETS.values()]
    if recipe.model or (recipe.network, recipe.codes) not in of_presets:
        raise LookalikeError("proposals depend on no network: leave out the model, the network and the codes")
    return Plan(experiment.dataset, dataset, protocol, recipe, TrainingOptions(), None, recipe.regions, recipe.regions)


def _plan_maps(experiment: Experiment, dataset: Dataset, protocol: dict[str, Any], options: TrainingOptions) -> Plan:
    """Only the maps are classified, so the photos are indexed as cheaply as can be."""
    method = str(experiment.method)
    recipe = experiment.recipe or PRESETS["fast"]
    if recipe not in (PRESETS["fast"], PRESETS["paper"]):
        raise LookalikeError(f"{method} reads only a ResNet's maps: use the preset fast or paper, as it is")
    options = settled_options(method, recipe, options)
    variant = variant_name(method, recipe, options)
    setting = f"{variant} ({options.network})"
    return Plan(experiment.dataset, dataset, protocol, PRESETS["fast"], options, method, variant, setting)


def _plan_classifier(experiment: Experiment, dataset: ClassificationDataset, protocol: dict[str, Any]) -> Plan:
    options = replace(experiment.options, multi_label=dataset.multi_label, folds=0)
    if experiment.method in MAP_METHODS:
        return _plan_maps(experiment, dataset, protocol, options)
    recipe = experiment.recipe or PRESETS[DEFAULT_PRESET]
    method = experiment.method or default_method(recipe, options)
    options = settled_options(method, recipe, options)
    FeatureSet(recipe).space(options.feature)  # Refuses one that the preset lacks.
    variant = variant_name(method, recipe, options)
    setting = f"{_preset_name(recipe)}: {variant}"
    pooling = pooling_of(options.feature)
    if pooling is None:
        _refuse_unused_regions(recipe, variant)
    elif pooling.layer != "patches" or has_own_regions(recipe):
        uses_res4f = options.refine_layer == "fc1" and pooling.normalisation == "log" and recipe.has_cell_map
        setting += f" ({_region_features(recipe, pooling)}{', Res4f as FC1' if uses_res4f else ''})"
        recipe = _keeping_layers(recipe, pooling.layer, options.refine_layer)
    if recipe.model and pooling and options.refine_layer != "resfeats":
        raise _refuse("model", variant)
    return Plan(experiment.dataset, dataset, protocol, recipe, options, method, variant, setting)


def plan_of(experiment: Experiment) -> Plan:
    dataset = dataset_named(experiment.dataset)
    protocol = _protocol(experiment, dataset)
    if experiment.recipe and experiment.recipe.edge_model and experiment.recipe.regions != "edgeboxes":
        raise _refuse("edge_model", f"the regions {experiment.recipe.regions}")
    if isinstance(dataset, ClassificationDataset):
        return _plan_classifier(experiment, dataset, protocol)
    if not isinstance(dataset, RankingDataset):
        return _plan_proposals(experiment, dataset, protocol)
    if dataset.by_text:
        return _plan_text_search(experiment, dataset, protocol)
    return _plan_ranking(experiment, dataset, protocol)
