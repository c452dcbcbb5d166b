"""Every filter. Each is a function from a `Request` to a `Selection`, and they run in this order."""

from retrieval.options import Option

FILTERS = (
    Option("folder", "FOLDER", "Only photos already indexed under this folder.", "retrieval.filters.folder:select"),
    Option(
        "since", "DATE", "Only photos taken in or after 2024, 2024-06 or 2024-06-30.", "retrieval.filters.dates:since"
    ),
    Option("until", "DATE", "Only photos taken in or before such a date.", "retrieval.filters.dates:until"),
    Option(
        "label",
        "[CLASSIFIER=]LABEL",
        "Only photos that a classifier gives this label.",
        "retrieval.filters.label:select",
    ),
)
