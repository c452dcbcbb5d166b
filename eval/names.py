"""The names that `eval` and `reproduce` take. It imports nothing, so that help is instant."""

DATASETS = (
    "holidays",
    "ukb",
    "voc2007",
    "voc2012",
    "flowers102",
    "caltech101",
    "caltech256",
    "mit67",
    "mlc",
    "proposals",
)
# Other ways in which people write them, once hyphens are dropped.
ALIASES = {"ukbench": "ukb", "flowers": "flowers102", "voc07": "voc2007", "voc12": "voc2012"}
TABLES = (
    *(f"da-table{number}" for number in range(1, 6)),
    *(f"da-4.{number}" for number in range(1, 8)),
    *(f"resfeats-table{number}" for number in range(1, 7)),
)
