"""A candidate model beside the active one, on lab values that neither has seen."""

from typing import Literal, TypeAlias

from msgspec import Struct

ShadowVerdict: TypeAlias = Literal["too_few", "better", "alike", "worse"]


class ShadowErrors(Struct, frozen=True):
    """`bias` is lab less prediction. The model would have doubted `unfamiliar` of the samples."""

    rmse: float
    bias: float
    unfamiliar: int


class ShadowAnalyte(Struct, frozen=True):
    """Both models' errors on the same `pairs`, or None without any, and which is better."""

    name: str
    unit: str
    pairs: int
    candidate: ShadowErrors | None
    active: ShadowErrors | None
    verdict: ShadowVerdict
    conclusion: str


class ShadowStatus(Struct, frozen=True):
    """Of the candidate `model`. `seen` samples are left out, as either model was made from them."""

    product: str
    model: str
    active: str
    since: float
    seen: int
    analytes: list[ShadowAnalyte]
