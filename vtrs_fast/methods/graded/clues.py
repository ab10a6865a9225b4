"""The second step of matching: the candidate places, and how each compares with the scan."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.decision import add_scores, softmax
from vtrs_fast.methods.graded.lanes import lanes, load, log
from vtrs_fast.methods.graded.model import CANDIDATES, ROWS, TILE, TILES_SCORED, Tiles, Work
from vtrs_fast.methods.graded.search import choose_tiles, find_cells, strength_of
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import at_most, if_at_most, larger, largest, smaller, store, total
from vtrs_fast.runtime.lanes import count as count_bits

_TINY = 1e-9


@step
def _compare_with_map(tiles: Tiles, heard: int, mass: np.float32, count: int, s: Work) -> None:
    """Fill the clues of the chosen tiles' places, with the map standing in for their rules."""
    per_ap = heard**-m.APS_POWER
    richness = np.log(min(max(heard, m.FEW_APS), m.MANY_APS) / m.USUAL_APS)
    for rank in range(count):
        shared = met = known = pull = votes = weaker = louder = lanes(0)
        for reading in range(heard):
            cell, level = s.cells[reading, rank], s.levels[reading]
            if cell >= 0:
                usual = load(tiles.map.cells, 2 * cell)
                rate = load(tiles.map.cells, 2 * cell + 1) * (1 / m.ALWAYS)
                shared += smaller(usual * usual * rate, level * level)
                met += usual * rate
                gap = level - usual
                vote = rate / ((rate + m.SELDOM) * (1 + gap * gap * m.GAIN_REACH**-2))
                votes += vote
                pull += vote * gap
        gain = pull / (votes + m.GAIN_DOUBT)
        for reading in range(heard):
            cell = s.cells[reading, rank]
            if cell >= 0:
                rate = load(tiles.map.cells, 2 * cell + 1)
                trust = rate / (rate + m.SELDOM * m.ALWAYS)
                gap = s.levels[reading] - gain - load(tiles.map.cells, 2 * cell)
                known += trust
                weaker += trust * smaller(larger(-m.WEAKER_FROM - gap, 0), m.WEAKER_TO)
                excess = smaller(larger(gap, 0), m.LOUDER_TO)
                louder += trust * excess * excess

        traits = s.chosen[rank] * m.TRAITS
        masses = load(tiles.map.mass, s.chosen[rank]) + mass
        distance = log(larger(1 - 2 * shared / masses, 0) + m.NEAREST)
        expected = load(tiles.traits, traits + m.EXPECTED)
        # A place that hears none of the APs has no reading too weak or too loud, and could win.
        prior = if_at_most(met, 0, m.VACANT, load(tiles.traits, traits + m.LOG_PRIOR))
        score = lanes(0)
        for clue, value in enumerate(
            (
                distance,
                distance * richness,
                weaker * per_ap,
                louder * per_ap,
                (heard - known) * per_ap,
                1 - met / (expected + _TINY),
                load(tiles.traits, traits + m.CONTRAST),
                prior,
                distance,
                distance * richness,
            )
        ):
            store(s.clues, clue * TILES_SCORED + rank, value)
            score += value * m.DEFAULT_WEIGHTS[clue]
        store(s.scores, rank, score)
        store(s.gains, rank, gain)


@step
def _gain(count: int, s: Work) -> float:
    """How many levels high the phone reads, by the scored places that it resembles most."""
    for rank in range(count):
        store(s.shares, rank, load(s.scores, rank))
    softmax(s.shares, count, m.DRAFT)
    gain = lanes(0)
    for rank in range(count):
        gain += load(s.shares, rank) * load(s.gains, rank)
    return float(total(gain))


@step
def _pick_candidates(count: int, hopeless: float, s: Work) -> int:
    """Pick the best of the scored places, in the order of their slots, and count them."""
    best = load(s.scores, 0)
    for rank in range(1, count):
        best = larger(load(s.scores, rank), best)
    least, hopeful = largest(best) - np.float32(hopeless), 0
    for slot in range(np.uint64(count * TILE)):
        score = s.scores[slot]
        s.picks[np.uint64(hopeful)], s.scores[np.uint64(hopeful)] = slot, score
        hopeful += not score < least
    if hopeful <= CANDIDATES:
        return hopeful

    # Counting the scores above each needs no branches. Equal ones take the ranks that are left.
    rows = -(-hopeful // TILE)
    for padding in range(hopeful, rows * TILE):
        s.scores[padding] = least
    taken = picked = 0
    for slot in range(np.uint64(hopeful)):
        score, rank = lanes(s.scores[slot]), rows * TILE
        for row in range(rows):
            rank -= count_bits(at_most(load(s.scores, row), score))
        rank = min(rank, CANDIDATES)
        more = (taken | taken + (1 << rank)) & (1 << CANDIDATES) - 1
        s.picks[np.uint64(picked)] = s.picks[slot]
        picked += more != taken
        taken = more
    return max(picked, 1)  # even if the scores are NaN


@step
def _compare_with_rules(tiles: Tiles, mass: np.float32, picked: int, s: Work, out: Array) -> None:
    """Write each candidate's distance to its best rule. Those that share a page read it once."""
    last_page = -1
    for pick in range(picked):
        scored = s.picks[pick]
        slot = s.chosen[scored // TILE] * TILE + scored % TILE
        rule, end = tiles.first_rule[slot], tiles.first_rule[slot + 1]
        best = np.float32(0)
        while rule < end:
            page = rule // TILE
            if page != last_page:
                last_page, shared = page, lanes(0)
                cells = tiles.page_offsets[page], tiles.page_offsets[page + 1]
                for cell in range(np.uint64(cells[0]), np.uint64(cells[1])):
                    level = load(tiles.page_cells, cell)
                    shared += smaller(level * level, s.strengths[np.uint32(tiles.page_aps[cell])])
                store(s.overlap, 0, 2 * shared / (load(tiles.rule_mass, page) + mass))
            stop = min(end, (page + 1) * TILE)
            if stop - rule == TILE:
                best = max(best, largest(load(s.overlap, 0)))
            else:
                for lane in range(np.uint64(rule % TILE), np.uint64(stop - page * TILE)):
                    best = max(best, s.overlap[lane])
            rule = stop
        out[pick] = max(1 - best, 0)


@step
def _measure_novelty(tiles: Tiles, heard: int, picked: int, s: Work) -> None:
    """The distance of the candidates' tiles from their blend in the given `shares`."""
    in_use = 0
    for pick in range(picked):
        rank = s.picks[pick] // TILE
        in_use -= in_use > 0 and s.in_use[in_use - 1] == rank
        s.in_use[in_use] = rank
        in_use += 1
    blend_mass = np.float32(_TINY)
    for reading in range(heard):
        blended = lanes(0)
        for rank in s.in_use[:in_use]:
            cell = s.cells[reading, np.uint32(rank)]
            if cell >= 0:
                blended += strength_of(tiles.map.cells, cell) * load(s.shares, rank)
        s.blend[reading] = total(blended)
        blend_mass += s.blend[reading]
    for rank in s.in_use[:in_use]:
        shared = own = lanes(0)
        for reading in range(heard):
            cell = s.cells[reading, np.uint32(rank)]
            if cell >= 0:
                strength = strength_of(tiles.map.cells, cell)
                shared += smaller(strength, s.blend[reading])
                own += strength
        distance = larger(1 - 2 * shared / (own + blend_mass), 0)
        store(s.clues, m.NOVEL * TILES_SCORED + rank, log(distance + m.NOVEL_NEAREST))


@step
def describe(
    tiles: Tiles, aps: Indices, rss: Floats, s: Work, clues: Array, places: Indices
) -> bool:
    """Fill the candidates' places and clues. False if the map has none of the scan's APs."""
    heard, gain = len(aps), 0.0
    for _ in range(m.RETAKES + 1):
        mass = np.float32(0)
        for reading, ap in enumerate(aps):
            exact = (1 - rss[reading] / tiles.noise_floor) * m.TOP_LEVEL - gain
            level = np.float32(max(np.rint(exact), 1))
            s.levels[reading], s.strengths[ap] = level, level * level
            mass += level * level
        count = choose_tiles(tiles, aps, mass, s)
        if not count:
            break
        find_cells(tiles, aps, count, s)
        _compare_with_map(tiles, heard, mass, count, s)
        left = _gain(count, s)
        if not abs(left) > m.RETAKE_FROM:
            break
        gain = min(max(gain + np.rint(m.RETAKE_BY * left), -m.MOST_GAIN), m.MOST_GAIN)
    if count:
        picked = _pick_candidates(count, m.HOPELESS * tiles.leeway, s)
        for pick in range(CANDIDATES):
            scored = s.picks[pick if pick < picked else 0]
            places[pick] = tiles.places[s.chosen[scored // TILE] * TILE + scored % TILE]
            for clue in range(m.RULE):
                clues[clue, pick] = s.clues[clue, scored]
            if pick >= picked:
                clues[m.PRIOR, pick], clues[m.RULE, pick] = m.VACANT, 1

        _compare_with_rules(tiles, mass, picked, s, clues[m.RULE])
        richness = np.log(min(max(heard, m.FEW_APS), m.MANY_APS) / m.USUAL_APS)
        for half in range(ROWS):
            distance = log(load(clues, m.RULE * ROWS + half) + m.NEAREST)
            store(clues, m.RULE * ROWS + half, distance)
            store(clues, m.RULE_BY_APS * ROWS + half, distance * richness)

        draft = s.scores[:CANDIDATES]
        draft[:] = clues[m.NOVEL] = 0
        add_scores(clues, m.DEFAULT_WEIGHTS, draft)
        softmax(draft, ROWS, m.DRAFT)
        for rank in range(count):
            store(s.shares, rank, lanes(0))
        for pick in range(picked):
            s.shares[s.picks[pick]] = draft[pick]
        _measure_novelty(tiles, heard, picked, s)
        for pick in range(picked):
            clues[m.NOVEL, pick] = s.clues[m.NOVEL, s.picks[pick]]
    for ap in aps:
        s.strengths[ap] = 0
    return count > 0
