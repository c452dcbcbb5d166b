"""The names that `reproduce` takes. It imports nothing, so that help is instant."""

TABLES = (
    *(f"da-table{number}" for number in range(1, 6)),
    *(f"da-4.{number}" for number in range(1, 8)),
    *(f"resfeats-table{number}" for number in range(1, 7)),
)
