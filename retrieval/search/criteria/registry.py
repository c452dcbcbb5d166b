"""Every criterion that is given in words. Each is a subclass of `Criterion`, or a function that makes one."""

from retrieval.options import Option

CRITERIA = (
    Option("text", "WORDS", "Free text; needs index --with text.", "retrieval.search.criteria.text:TextCriterion"),
    Option(
        "concept",
        "NAME",
        "A kind of thing, such as dog or boat.",
        "retrieval.search.criteria.concept:concept_criterion",
    ),
    Option(
        "ocr",
        "WORDS",
        "Words written in the picture; needs index --with ocr.",
        "retrieval.search.criteria.ocr:WrittenWords",
    ),
)
