"""What the user is told when a method does not repeat itself."""

from typing import NoReturn

from simstudy.core.errors import StudyError
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling.auditing import Finding
from simstudy.runner.worker.guard import USE_RNG

_WAY_ON = (
    "If it cannot repeat itself, as a solver with a time limit cannot, declare it with "
    "simstudy.unrepeatable(method), which also takes back the work that is now set aside."
)


def refuse_as_different_here(plan: Plan, method: str, finding: Finding) -> NoReturn:
    codes = plan.codes(method, finding.span.cell)
    users = [code.title for code in codes if code.is_users]
    raise StudyError(
        f"The {' or the '.join(users)} gives one result in a worker and then another where "
        f"the study was loaded: {finding}. If the study's file sets something in a library, "
        "or fills a cache, do that inside the function. If it draws random numbers: "
        f"{USE_RNG} {_WAY_ON}"
    )


def refuse(plan: Plan, method: str, finding: Finding) -> NoReturn:
    codes = plan.codes(method, finding.span.cell)
    users = [code for code in codes if code.is_users]
    suspects = [code for code in users if code.is_suspect] or users
    who = " or the ".join(code.title for code in suspects)
    timing = "A timing must be named `seconds` or `fit_time`, or end in `_seconds`."
    if finding.difference.elsewhere:
        raise StudyError(
            f"The {who} differs between workers by more than rounding explains: {finding}. "
            f"Make sure that they have the same programs and data. {timing} {_WAY_ON}"
        )
    if any(code.batched for code in suspects):
        raise StudyError(
            f"The {who} gives a replicate one result alone and another in a batch: {finding}. "
            "Work along each row (axis=1), draw each row from its own generator, and keep "
            f"nothing between calls. {timing} {_WAY_ON}"
        )
    raise StudyError(
        f"The {who} differs between two calls on one replicate: {finding} from a fresh start. "
        "If it keeps something between calls, such as a warm start or a value simulated from "
        "`rng`, make that inside the function or at the top of the study file. If it draws "
        f"random numbers: {USE_RNG} {timing} {_WAY_ON}"
    )
