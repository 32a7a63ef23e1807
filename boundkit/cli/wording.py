"""A certificate's advice names the arguments of `bk.certify`. On the command line it must name options."""

import re
from dataclasses import replace

from boundkit.certificates.certificate import Certificate

_IN_ORDER = {
    r"as X_test and y_test": "with --test",
    r"\(X_test, y_test\)": "(--held-out or --test)",
    r"\(X_unlabeled\)": "(--unlabeled)",
    r"as X and y": "as DATA",
    r"X and y": "the rows of DATA",
    r"X_test": "the held-out file",
    r"X_unlabeled": "the --unlabeled file",
    r"\bX\b": "the training file",
    r"allow_repeats=True": "--allow-repeats",
    r"\bthreshold=": "--threshold",
    r"(?<=pass )(radius=|y_max=|n_settings=L)": r"\1 to bk.certify in Python",
    r"Refit with Certified\w+": "Train with certify and no other file",
    r"(^|\. )the ": r"\1The ",
}


def in_command_terms(certificate: Certificate) -> Certificate:
    """The same numbers, with advice that can be followed in a terminal."""
    return replace(
        certificate,
        rows=tuple(replace(row, reason=_reworded(row.reason)) for row in certificate.rows),
        advice=tuple(replace(step, action=_reworded(step.action)) for step in certificate.advice),
        caveat=_reworded(certificate.caveat),
        assumptions=tuple(map(_reworded, certificate.assumptions)),
        warnings=tuple(map(_reworded, certificate.warnings)),
    )


def _reworded(text: str) -> str:
    for pattern, words in _IN_ORDER.items():
        text = re.sub(pattern, words, text)
    return text
