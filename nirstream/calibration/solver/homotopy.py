"""The compiled core of the path solver: exact homotopy on a Gram matrix.

With G = X'X, A the channels in use and s their signs, the optimum at level t = l1 / 2 solves

    (G_AA + l2 I) b_A = X_A'y - t w_A s_A

so b is linear in t until a coefficient reaches zero, or the correlation X_j'(y - Xb) of an unused
channel reaches t w_j. The solver steps from one such event to the next, and keeps the upper
Cholesky factor R of G_AA + l2 I up to date. Each step costs O(channels x channels in use).
"""

import numpy as np

from nirstream.model.arrays import Floats, Ints
from nirstream.model.compiling import kernel

# A channel whose pivot is this small a share of its square is a copy of those in use.
_DEPENDENT = 1e-14
# Correlations may pass their bound by this share of the largest, so that rounding makes no event.
_SLACK = 1e-13

_at = np.uintp  # An unsigned index spares the test for wrap-around, which stops vectorisation.


@kernel
def follow_path(
    gram: Floats,
    correlations: Floats,
    weights: Floats,
    l2: float,
    levels: Floats,
    factor: Floats,
    coefs: Floats,
) -> int:
    """Fill the zeroed `coefs` (levels, channels), and return how many levels were reached.

    `levels` descend. `correlations` starts as X'y and is overwritten. `factor` is square scratch
    space; the path stops early when it needs more channels at once than that has rows.
    """
    channels, room = len(correlations), len(factor)
    active = np.empty(room, np.int64)
    signs, beta, direction = np.empty(room), np.empty(room), np.empty(room)
    half_solved = np.empty(room)  # R^-T (w s), which an event changes but little
    rates = np.empty(channels)
    gates = np.empty(channels)  # w_j for a channel that may enter, else infinity
    level = slack = 0.0
    for j in range(channels):
        gates[j] = weights[j]
        level = max(level, abs(correlations[j]) / weights[j])
        slack = max(slack, _SLACK * abs(correlations[j]))
    used = done = 0
    barred = False

    for event in range(100 * (channels + 100)):  # Far more events than any path has.
        _back_substitute(factor, half_solved, used, direction)
        _combine_rows(gram, active, direction, used, rates, event % 2 == 1)

        step, leaving, entering, sign = level - levels[-1], -1, -1, 0.0
        for i in range(used):
            if signs[i] * direction[i] < 0 and signs[i] * (beta[i] + step * direction[i]) < 0:
                step, leaving = max(-beta[i] / direction[i], 0.0), i
        for j in range(channels):
            reached = correlations[j] - step * rates[j]
            if abs(reached) > gates[j] * (level - step) + slack:
                side = 1.0 if reached > 0 else -1.0
                closing = gates[j] - side * rates[j]
                if closing > 0 and step > 0:
                    step = max((gates[j] * level - side * correlations[j]) / closing, 0.0)
                    entering, sign = j, side

        last = entering < 0 and leaving < 0
        while done < len(levels) and (last or levels[done] >= level - step):
            for i in range(used):
                value = beta[i] + (level - levels[done]) * direction[i]
                if value * signs[i] > 0:
                    coefs[done, active[i]] = value
            done += 1
        if done == len(levels):
            break
        level -= step
        for i in range(used):
            beta[i] += step * direction[i]
        for j in range(channels):
            correlations[j] -= step * rates[j]

        if entering >= 0:
            if used == room:
                break
            gates[entering] = np.inf
            active[used], signs[used], beta[used] = entering, sign, 0.0
            half_solved[used] = sign * weights[entering]
            if _append(factor, half_solved, gram[entering], active, used, l2, direction):
                used += 1
            else:
                barred = True
        else:
            j = active[leaving]
            gates[j], correlations[j] = weights[j], signs[leaving] * weights[j] * level
            _remove(factor, half_solved, used, leaving)
            used -= 1
            for i in range(leaving, used):
                active[i], signs[i], beta[i] = active[i + 1], signs[i + 1], beta[i + 1]
            if barred:  # What was a copy of the channels in use may no longer be one.
                barred = False
                for j in range(channels):
                    gates[j] = weights[j]
                for i in range(used):
                    gates[active[i]] = np.inf
    return done


@kernel
def _back_substitute(factor: Floats, right: Floats, used: int, out: Floats) -> None:
    """out = R^-1 right."""
    for i in range(used - 1, -1, -1):
        total = 0.0
        for j in range(i + 1, used):
            total += factor[_at(i), _at(j)] * out[_at(j)]
        out[i] = (right[i] - total) / factor[i, i]


@kernel
def _combine_rows(
    gram: Floats, rows: Ints, by: Floats, used: int, out: Floats, backwards: bool
) -> None:
    """out = by @ gram[rows], four rows a pass to spare loads and stores of `out`.

    Going `backwards` every other time starts with the rows that are still in the cache.
    """
    for j in range(len(out)):
        out[j] = 0.0
    passes = used // 4
    for turn in range(passes):
        i = 4 * (passes - 1 - turn if backwards else turn)
        p, q, r, s = _at(rows[i]), _at(rows[i + 1]), _at(rows[i + 2]), _at(rows[i + 3])
        a, b, c, d = by[i], by[i + 1], by[i + 2], by[i + 3]
        for j in range(len(out)):
            out[j] += a * gram[p, j] + b * gram[q, j] + c * gram[r, j] + d * gram[s, j]
    for i in range(used - used % 4, used):
        p, a = _at(rows[i]), by[i]
        for j in range(len(out)):
            out[j] += a * gram[p, j]


@kernel
def _append(
    factor: Floats,
    half_solved: Floats,
    products: Floats,
    active: Ints,
    used: int,
    l2: float,
    column: Floats,
) -> bool:
    """Extend R by channel active[used], whose row of G is `products`; False if it is dependent."""
    for i in range(used):
        column[i] = products[active[i]]
    square = pivot = products[active[used]] + l2
    for i in range(used):
        value = column[i] / factor[i, i]
        for j in range(i + 1, used):
            column[_at(j)] -= value * factor[_at(i), _at(j)]
        factor[i, used] = value
        pivot -= value * value
        half_solved[used] -= value * half_solved[i]
    if pivot <= _DEPENDENT * square:
        return False
    factor[used, used] = np.sqrt(pivot)
    half_solved[used] /= factor[used, used]
    return True


@kernel
def _remove(factor: Floats, half_solved: Floats, used: int, gone: int) -> None:
    """Take column `gone` out of R, and make it triangular again by Givens rotations."""
    for i in range(used):
        for j in range(max(gone, i - 1), used - 1):
            factor[_at(i), _at(j)] = factor[_at(i), _at(j + 1)]
    for i in range(gone, used - 1):
        upper, lower = factor[i], factor[i + 1]
        length = np.sqrt(upper[i] * upper[i] + lower[i] * lower[i])
        cos, sin = upper[i] / length, lower[i] / length
        for j in range(i, used - 1):
            a, b = upper[_at(j)], lower[_at(j)]
            upper[_at(j)], lower[_at(j)] = cos * a + sin * b, cos * b - sin * a
        a, b = half_solved[i], half_solved[i + 1]
        half_solved[i], half_solved[i + 1] = cos * a + sin * b, cos * b - sin * a
