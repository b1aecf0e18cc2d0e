"""Other companies' services. Their code is in no repository of the shop's."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from facts import BLOCKED_CARD, COUNTRIES, copies_of, products
from telemetry import Json


@dataclass
class Partner:
    #: The least and the most, in milliseconds.
    latency: tuple[int, int]
    answer: Callable[[Json, random.Random], Json]


def _by_country(holder: str) -> Callable[[Json, random.Random], Json]:
    def answer(request: Json, _chance: random.Random) -> Json:
        # Perl and PHP pass on the blanks of a robot's request, where Python would stop.
        country = str(request["country"]).upper()
        if country not in COUNTRIES:
            return {"error": "no such country"}
        return copies_of(holder, {"country": country, **COUNTRIES[country]})

    return answer


def _authorise(request: Json, _chance: random.Random) -> Json:
    verdict = "refused" if request["number"] == BLOCKED_CARD else "approved"
    return copies_of("cardgate", {**request, "verdict": verdict})


PARTNERS = {
    "vatcheck": Partner((15, 160), _by_country("vatcheck")),
    "parcelnet": Partner((40, 260), _by_country("parcelnet")),
    "cardgate": Partner((120, 650), _authorise),
    "suggestly": Partner((20, 420), lambda _, chance: {"skus": [p["sku"] for p in chance.sample(products, 2)]}),
    "mediahub": Partner((1300, 2400), lambda _, chance: {"sheet": f"{chance.getrandbits(32):08x}.jpg"}),
}
