"""Every filter. Each is a function from a `Request` to a `Selection`, and they run in this order."""

from retrieval.options import Option

# Photos without a date pass none of these.
DATE_FILTERS = ("since", "until", "month")

FILTERS = (
    Option(
        "folder", "FOLDER", "Only photos in this indexed folder, by path or by name.", "retrieval.filters.folder:select"
    ),
    Option(
        "since", "DATE", "Only photos taken in or after 2024, 2024-06 or 2024-06-30.", "retrieval.filters.dates:since"
    ),
    Option("until", "DATE", "Only photos taken in or before such a date.", "retrieval.filters.dates:until"),
    Option(
        "month", "MONTH", "Only photos taken in this month of any year: 10 or October.", "retrieval.filters.dates:month"
    ),
    Option(
        "place",
        "PLACE",
        "Only photos taken in a town, region or country, or at LAT,LON[,KM].",
        "retrieval.filters.place:select",
    ),
    Option(
        "name", "WORDS", "Only files with these words in their own or a folder's name.", "retrieval.filters.name:select"
    ),
    Option(
        "label",
        "[CLASSIFIER=]LABEL",
        "Only photos that a classifier gives this label.",
        "retrieval.filters.label:select",
    ),
)
