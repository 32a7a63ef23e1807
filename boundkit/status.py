"""How far a reported number can be trusted."""

from enum import StrEnum


class Status(StrEnum):
    """Every number that boundkit reports carries exactly one of these."""

    GUARANTEE = "guarantee"
    CONDITIONAL = "conditional"
    ASYMPTOTIC = "asymptotic"
    ESTIMATE = "estimate"
    REFUTED = "refuted"

    @property
    def meaning(self) -> str:
        """The status in plain words."""
        return _MEANINGS[self]


_MEANINGS = {
    Status.GUARANTEE: "holds with the stated probability when the rows are independent draws from one source",
    Status.CONDITIONAL: "holds only if the constants supplied, or a condition stated with it, are true",
    Status.ASYMPTOTIC: "describes the limit of very large samples, and promises nothing at a given size",
    Status.ESTIMATE: "measured or extrapolated from the data, and promises nothing",
    Status.REFUTED: "shown to be false, and given only for comparison",
}
