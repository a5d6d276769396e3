"""The best scalar loops we could write in numba for the jobs of online.py.

Each has a SplitMix64 stream for every trial, finds hindsight, and keeps the sums that a report
needs. They share our shortcuts: drawing only a secretary's records, setting aside the edges that
cannot enter a forest, and meeting only the requests that mark a page. They run one trial at a time.
"""

import numpy as np
from numba import njit, uint64
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

compiled = njit(cache=True, fastmath=True, error_model="numpy")
inlined = njit(inline="always", fastmath=True, error_model="numpy")

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
EMPTY = (0.0,) * 8


@inlined
def bits(key, index):
    z = key + uint64(index + 1) * GOLDEN
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inlined
def stream(purpose, trial):
    return bits(bits(uint64(1), purpose), trial)


@inlined
def uniform(key, index):
    return np.int64(bits(key, index) >> uint64(11)) * 2.0**-53


@inlined
def below(key, index, count):
    return np.int64(((bits(key, index) >> uint64(32)) * uint64(count)) >> uint64(32))


@inlined
def normal(key, index):
    """By a rational fit to the inverse distribution function, which beat Box–Muller here."""
    u = uniform(key, index) + 2.0**-54
    t = np.sqrt(-2 * np.log(min(u, 1 - u)))
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    )
    return z if u > 0.5 else -z


@inlined
def shuffle(key, items, others):
    """The draws come first, in a loop of their own that becomes vector code."""
    for last in range(len(items)):
        others[last] = below(key, last, last + 1)
    for last in range(len(items) - 1, 0, -1):
        at, other = uint64(last), others[uint64(last)]
        items[at], items[other] = items[other], items[at]


@inlined
def add(sums, value, best):
    v, h, vv, vh, hh, ratios, worst, optimal = sums
    ratio = value / best
    return (
        v + value, h + best, vv + value * value, vh + value * best, hh + best * best,
        ratios + ratio, max(worst, abs(ratio - 1)), optimal + (abs(ratio - 1) < 1e-8),
    )  # fmt: skip


@compiled
def secretary(trials, values, skipped, switched, noise):
    sums = EMPTY
    for trial in range(trials):
        order, threshold = stream(2, trial), np.inf
        if noise > 0:
            threshold = 0.9 * values[0] * (1 + noise * normal(stream(3, trial), 0))
        earliest, earned, rank = len(values), 0.0, 0
        while earliest > skipped:
            slot = below(order, rank, len(values) - rank)
            qualifies = (slot >= switched) | (values[rank] > threshold)
            earned = values[rank] if (slot < earliest) & (slot >= skipped) & qualifies else earned
            earliest, rank = min(earliest, slot), rank + 1
        sums = add(sums, earned, values[0])
    return sums


@compiled
def prophet(trials, thresholds):
    sums = EMPTY
    for trial in range(trials):
        key, earned, best = stream(1, trial), 0.0, 0.0
        for at in range(len(thresholds) - 1, -1, -1):
            value = uniform(key, at)
            earned, best = value if value >= thresholds[at] else earned, max(best, value)
        sums = add(sums, earned, best)
    return sums


@compiled
def break_even(trials, most, price):
    sums = EMPTY
    for trial in range(trials):
        days = 1.0 + below(stream(1, trial), 0, most)
        sums = add(sums, days if days < price else 2.0 * price - 1, min(days, price))
    return sums


@compiled
def randomized_rental(trials, most, price, noise, short, long):
    sums, rate = EMPTY, np.log1p(-1 / price)
    short_mass, long_mass = -np.expm1(short * rate), -np.expm1(long * rate)
    for trial in range(trials):
        days = 1.0 + below(stream(1, trial), 0, most)
        is_long = days + noise * price * normal(stream(3, trial), 0) >= price
        last, mass = long if is_long else short, long_mass if is_long else short_mass
        day = last - np.floor(np.log(1 - uniform(stream(4, trial), 0) * mass) / rate)
        sums = add(sums, days if days < day else day - 1 + price, min(days, price))
    return sums


@inlined
def draw_jobs(trial, sizes, predictions, noise):
    key, total = stream(1, trial), 0.0
    for job in range(len(sizes)):
        sizes[job] = -np.log(1 - uniform(key, job))
        total += sizes[job]
    if noise > 0:
        key, scale = stream(3, trial), noise * total / len(sizes)
        for job in range(len(sizes)):
            predictions[job] = max(0.0, sizes[job] + scale * normal(key, job))
    return total


@inlined
def rank_upwards(keys, order):
    """By counting, which has no branches, and beat both insertion sort and argsort at this size."""
    for job in range(len(keys)):
        place = 0
        for other in range(len(keys)):
            place += (keys[other] < keys[job]) | ((keys[other] == keys[job]) & (other < job))
        order[place] = job


@compiled
def makespan(trials, jobs, machines, noise):
    sums, sizes, predictions = EMPTY, np.empty(jobs), np.empty(jobs)
    loads, longest, order = np.empty(machines), np.empty(machines + 1), np.arange(jobs)
    for trial in range(trials):
        total = draw_jobs(trial, sizes, predictions, noise)
        if noise > 0:
            rank_upwards(predictions, order)
        loads[:], longest[:] = 0.0, 0.0
        for at in range(jobs - 1, -1, -1):
            size = sizes[uint64(order[at])]
            # Loads stay sorted, so the least is first and there is no branch to mispredict.
            load = loads[0] + size
            for machine in range(1, machines):
                loads[machine - 1], load = min(load, loads[machine]), max(load, loads[machine])
            loads[machines - 1] = load
            for place in range(machines + 1):
                longest[place], size = max(size, longest[place]), min(size, longest[place])
        bound = max(total / machines, longest[0], longest[machines - 1] + longest[machines])
        sums = add(sums, loads[machines - 1], bound)
    return sums


@compiled
def round_robin(trials, jobs, noise, trust):
    sums, sizes, predictions = EMPTY, np.empty(jobs), np.empty(jobs)
    by_size, by_prediction, done = np.arange(jobs), np.arange(jobs), np.zeros(jobs, np.bool_)
    for trial in range(trials):
        draw_jobs(trial, sizes, predictions, noise)
        rank_upwards(sizes, by_size)
        rank_upwards(predictions, by_prediction)
        done[:] = False
        now = total = common = extra = best = 0.0
        shortest = favoured = 0
        for left in range(jobs, 0, -1):
            best += left * sizes[by_size[jobs - left]]
            while done[by_size[shortest]]:
                shortest += 1
            while done[by_prediction[favoured]]:
                favoured += 1
            other, favourite, rate = by_size[shortest], by_prediction[favoured], (1 - trust) / left
            own_wait = (sizes[favourite] - common - extra) / (rate + trust)
            wait = min(own_wait, (sizes[other] - common) / rate)
            done[other if wait < own_wait else favourite] = True
            extra = extra + wait * trust if wait < own_wait else 0.0
            now, common = now + wait, common + wait * rate
            total += now
        sums = add(sums, total, best)
    return sums


@inlined
def early_forest(ends, positions, skipped, names, sizes, rings, junctions, contenders, early):
    """Kruskal on the skipped edges. Lists the edges that heavier skipped ones do not span."""
    for vertex in range(len(names)):
        names[vertex], sizes[vertex], rings[vertex] = vertex, 1, vertex
    junctions[:] = 0
    count, trees, start = uint64(0), len(names), 0
    while trees > 1 and start < len(ends):
        first, found = count, uint64(0)
        for rank in range(uint64(start), uint64(min(start + 16, len(ends)))):
            contenders[count] = rank
            count += uint64(names[ends[rank, 0]] != names[ends[rank, 1]])
        for link in range(first, count):
            early[found] = link
            found += uint64(positions[contenders[link]] < skipped)
        for link in early[:found]:
            a, b = ends[contenders[link], 0], ends[contenders[link], 1]
            if names[a] != names[b]:
                large = names[a] if sizes[names[a]] >= sizes[names[b]] else names[b]
                small = vertex = np.uint32(names[a] ^ names[b] ^ large)
                for _ in range(sizes[small]):
                    names[vertex], vertex = large, rings[vertex]
                sizes[large] += sizes[small]
                rings[small], rings[large] = rings[large], rings[small]
                toggle(junctions, a, 1, b, link)
                toggle(junctions, b, 1, a, link)
                trees -= 1
        start += 16
    return np.int64(count)


@inlined
def toggle(junctions, vertex, change, neighbour, link):
    junctions[vertex, 0] += change
    junctions[vertex, 1] ^= neighbour
    junctions[vertex, 2] ^= link


@inlined
def root(names, sizes, junctions, leaves, above, count):
    """Sets the links between each vertex and a top above the roots. Returns the words in use."""
    found, links = uint64(0), len(names)
    for vertex in range(len(names)):
        if sizes[names[vertex]]:
            sizes[names[vertex]], junctions[vertex, 0] = 0, junctions[vertex, 0] + 2
            above[:, vertex] = 0
            above[count >> 6, vertex] = uint64(1) << uint64(count & 63)
            count, links = count + 1, links - 1
        leaves[found] = vertex
        found += uint64(junctions[vertex, 0] == 1)
    for turn in range(links):
        child = leaves[uint64(turn)]
        parent = junctions[child, 1]
        toggle(junctions, parent, -1, child, junctions[child, 2])
        leaves[found] = parent
        found += uint64(junctions[parent, 0] == 1)
    words = uint64((count + 63) >> 6)
    for turn in range(links - 1, -1, -1):
        child = leaves[uint64(turn)]
        parent, link = junctions[child, 1], junctions[child, 2]
        for word in range(words):
            above[word, child] = above[word, parent]
        above[link >> 6, child] |= uint64(1) << uint64(link & 63)
    return words


@compiled
def forest(trials, vertices, ends, weights, best):
    """For distinct weights. Each vertex holds the links on its way to the root as bits, from the
    heaviest down, which beat climbing parent links and a sorted list of links.
    """
    sums, edges, skipped = EMPTY, len(weights), len(weights) // 2
    ranked = np.argsort(-weights)
    ends, weights, ranks = ends[ranked], weights[ranked], np.argsort(ranked).astype(np.uint32)
    order, others, positions, contenders, early = np.empty((5, edges), np.uint32)
    names, sizes, rings, leaves = np.empty((4, vertices), np.uint32)
    junctions, claimed = np.empty((vertices, 4), np.uint32), np.empty(vertices, np.bool_)
    above = np.zeros(((edges + vertices) // 64 + 1, (vertices + 15) // 16 * 16), np.uint64)
    arrived, moves = np.empty(edges // 64 + 1, np.uint64), np.empty(above.shape[1], np.uint64)
    for trial in range(trials):
        # Only the late half needs shuffling.
        key = stream(2, trial)
        for last in range(edges):
            order[last], positions[last] = ranks[last], 0
        for last in range(uint64(skipped), uint64(edges)):
            others[last] = below(key, last, last + uint64(1))
        for last in range(edges - 1, skipped - 1, -1):
            other = others[uint64(last)]
            positions[order[other]], order[other] = last, order[uint64(last)]
        count = early_forest(
            ends, positions, skipped, names, sizes, rings, junctions, contenders, early
        )
        words = root(names, sizes, junctions, leaves, above, count)
        arrived[:], claimed[:], earned = 0, False, 0.0
        for link in range(uint64(count)):
            position = positions[contenders[link]]
            arrived[position >> 6] |= uint64(position >= skipped) << uint64(position & 63)
            others[position] = link
        for part, waiting in enumerate(arrived):
            while waiting:
                link = uint64(others[uint64(64 * part) + trailing_zeros(waiting)])
                waiting &= waiting - uint64(1)
                a, b = ends[contenders[link], 0], ends[contenders[link], 1]
                last = uint64(0)
                for word in range(words):
                    last = word if above[word, a] != above[word, b] else last
                bit = uint64(63) - leading_zeros(above[last, a] ^ above[last, b])
                if uint64(64) * last + bit < link:
                    continue
                cut = uint64(1) << bit
                takes = not (claimed[a] | claimed[b])
                claimed[b if above[last, b] & cut else a] |= takes
                earned += weights[contenders[link]] * takes
                for vertex in range(len(moves)):
                    moves[vertex] = above[last, vertex] & cut
                for word in range(last + uint64(1)):
                    own = uint64(link >> uint64(6) == word) << (link & uint64(63))
                    cycle = above[word, a] ^ above[word, b] ^ own
                    for vertex in range(len(moves)):
                        above[word, vertex] ^= cycle if moves[vertex] else uint64(0)
        sums = add(sums, earned, best)
    return sums


@inlined
def discount(x):
    """1 − e^−x from 0 to 1, by the Padé fraction that we use, which beat the library's exp."""
    square, fourth = x * x, (x * x) * (x * x)
    even = (square * 1995840 + 17297280) + fourth * (square * 56 + 25200)
    odd = x * ((square * 277200 + 8648640) + fourth * (square + 1512))
    return 2 * odd / (even + odd)


@compiled
def balance(trials, starts, bidders, bids, budgets, queries, bound):
    sums, order, others = EMPTY, queries.copy(), queries.copy()
    for trial in range(trials):
        shuffle(stream(2, trial), order, others)
        left, levels, earned = budgets.copy(), np.full(len(budgets), 1 - np.exp(-1)), 0.0
        start, end = starts[order[0]], starts[order[0] + 1]
        for position in range(len(order)):
            # Fetched one ahead, so that the number of a query's bids is known without a wait.
            following = order[uint64(min(position + 1, len(order) - 1))]
            own, start, end = range(start, end), starts[following], starts[following + 1]
            best, top = uint64(0), 0.0
            for at in own:
                score = bids[at] * levels[bidders[at]]
                best, top = at if score > top else best, max(score, top)
            if top > 0:
                winner = bidders[best]
                paid = min(bids[best], left[winner])
                left[winner], earned = left[winner] - paid, earned + paid
                levels[winner] = discount(left[winner] / budgets[winner])
        sums = add(sums, earned, bound)
    return sums


@compiled
def ranking(trials, edges, best):
    """A rank holds its resource in its low bits, so that an arrival is one vectorised minimum."""
    sums, ranks, none = EMPTY, np.empty(edges.shape[1], np.int32), np.int32(2**31 - 1)
    barred = np.where(edges > 0, 0, none).astype(np.int32)
    for trial in range(trials):
        key, earned = stream(4, trial), 0.0
        for resource in range(len(ranks)):
            ranks[resource] = below(key, resource, 2**20) << 10 | resource
        for arrival in range(len(edges)):
            least = none
            for resource in range(len(ranks)):
                least = min(least, np.int32(ranks[resource] | barred[arrival, resource]))
            if least != none:
                ranks[least & 1023], earned = none, earned + edges[arrival, least & 1023]
        sums = add(sums, earned, best)
    return sums


@inlined
def phases(requests, pages, size):
    """For each request that marks its page, that page's place in the last phase, or else `size`."""
    marks, count = np.empty(len(requests), np.uint32), 0
    marked_in, place = np.full(pages, -2), np.zeros(pages, np.uint32)
    phase = marked = 0
    for page in requests:
        if marked_in[page] != phase:
            if marked == size:
                phase, marked = phase + 1, 0
            marks[count] = place[page] if marked_in[page] == phase - 1 else size
            marked_in[page], place[page] = phase, marked
            count, marked = count + 1, marked + 1
    return marks[:count]


@compiled
def marker(trials, requests, pages, size, best):
    """Phases are the same in every trial, so each meets only the requests that mark a page."""
    sums, marks = EMPTY, phases(requests, pages, size)
    place, held = np.empty(size + 1, np.uint32), np.empty(size, np.uint32)
    for trial in range(trials):
        key, misses = stream(4, trial), min(size, len(marks))
        for start in range(size, len(marks), size):
            for page in range(size):
                place[page] = held[page] = page
            place[size] = size
            for step in range(min(size, len(marks) - start)):
                own, unmarked = np.int64(place[marks[uint64(start + step)]]), size - step
                drawn = below(key, start + step, unmarked)
                at = uint64(own + (drawn - own) * (own == size))
                gone, last = held[at], held[uint64(unmarked - 1)]
                held[at], place[last] = last, at
                place[gone] = size
                misses += own == size
        sums = add(sums, misses, best)
    return sums
