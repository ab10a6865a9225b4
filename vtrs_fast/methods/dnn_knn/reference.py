"""Steps 4 to 6 of DNN + improved KNN in plain Python, to check the compiled matching against."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

Scan = Mapping[int, float]  # the heard APs, by number
# The weights, with a row for each input, and the biases.
Layer = tuple[Sequence[Sequence[float]], Sequence[float]]


class Place(NamedTuple):
    x: float
    y: float
    zone: int
    mean: Scan


def zone_scores(network: Sequence[Layer], scan: Scan) -> list[float]:
    """The network's outputs before the softmax, which keeps their order."""
    values = [scan.get(ap, 0.0) for ap in range(len(network[0][0]))]
    for number, (weights, biases) in enumerate(network):
        inputs = [max(value, 0.0) for value in values] if number else values
        values = [
            bias + sum(value * row[output] for value, row in zip(inputs, weights, strict=True))
            for output, bias in enumerate(biases)
        ]
    return values


def locate(
    network: Sequence[Layer],
    places: Sequence[Place],
    scan: Scan,
    neighbors: int,
    min_overlap: float,
) -> tuple[float, float]:
    """The position of a scan. It and the places' means are in dB above the unheard level."""

    def matched(place: Place) -> int:
        return len(scan.keys() & place.mean.keys())

    def distance(place: Place) -> float:
        squares = [(scan[ap] - place.mean[ap]) ** 2 for ap in scan if ap in place.mean]
        return sum(squares) / len(squares)

    scores = zone_scores(network, scan)
    overlapping = [place for place in places if matched(place)]
    zone = max(sorted({place.zone for place in overlapping}), key=scores.__getitem__)
    in_zone = [place for place in overlapping if place.zone == zone]
    most = max(map(matched, in_zone))
    eligible = [place for place in in_zone if matched(place) / most >= min_overlap]
    nearest = sorted(eligible, key=distance)[:neighbors]
    total = sum(map(matched, nearest))
    return (
        sum(matched(place) * place.x for place in nearest) / total,
        sum(matched(place) * place.y for place in nearest) / total,
    )
