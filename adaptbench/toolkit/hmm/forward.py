"""The forward-backward algorithm, for many utterances at once.

The forward pass runs on logs, so no mismatch can underflow it. It notes, for every node and frame, what
share of its probability has just moved in. Those shares are all that the backward pass needs: it hands
posteriors back along them, with no logs and no emissions.
"""

from typing import NamedTuple

import numpy as np

from adaptbench.base import Floats, Ints
from adaptbench.toolkit.gmm import normalise_columns
from adaptbench.toolkit.hmm.network import IMPOSSIBLE, Network

# Odds and posteriors are bounded so that their products are never denormal, which is slow.
_MOST_LOG_ODDS = np.float32(30)
_LEAST_POSTERIOR = np.float32(1e-20)


class Occupancy(NamedTuple):
    log_likelihoods: Floats
    """(parts,), -inf where no path is as long as the utterance."""
    posteriors: Floats
    """(frames, nodes)."""
    visits: Floats
    """(nodes,), how often each is expected to be entered."""


def forward_backward(network: Network, stay: Floats, emissions: Floats, lengths: Ints) -> Occupancy:
    """Each part of a joined network gets its own utterance, padded in `emissions` (frames, nodes)."""
    first, last = network.offsets[:-1], network.offsets[1:] - 1
    log_stay = np.log(stay).astype(np.float32)[network.states]
    leave_odds = np.log((1 - stay) / stay).astype(np.float32)[network.states]
    _, arrivals, padding = network.layer(np.arange(network.chains, network.points))

    moved = np.empty_like(emissions)
    shares = np.empty((len(emissions), *arrivals.shape), np.float32)
    hubs = np.full((len(emissions) + 1, arrivals.shape[1]), IMPOSSIBLE)
    hubs[0, network.starts] = 0
    staying = np.full(len(log_stay), IMPOSSIBLE)
    moving, odds, total = (staying.copy() for _ in range(3))
    exits, exit_odds = last[arrivals], leave_odds[last[arrivals]] + padding
    for frame, densities in enumerate(emissions):
        np.add(staying[:-1], leave_odds[:-1], out=moving[1:])
        moving[first] = hubs[frame][network.sources] + network.weights
        np.subtract(moving, staying, out=odds)
        np.exp(odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS, out=odds), out=odds)
        np.divide(odds, np.add(odds, 1, out=total), out=moved[frame])
        staying += np.log(total, out=total)
        np.maximum(staying, moving, out=staying)
        staying += densities
        staying += log_stay
        hubs[frame + 1], sums = normalise_columns(np.add(staying[exits], exit_odds, out=shares[frame]))
        shares[frame] /= sums

    totals = hubs[lengths, network.ends].astype(np.float64)
    totals[totals < IMPOSSIBLE / 2] = -np.inf
    ending = np.zeros_like(hubs)
    ending[lengths, network.ends] = np.isfinite(totals)
    way = (arrivals[:, network.targets] == np.arange(network.chains)).argmax(axis=0)
    shares = shares.reshape(len(shares), -1).take(way * arrivals.shape[1] + network.targets, axis=1)

    posterior, flow, visits = (np.zeros_like(staying) for _ in range(3))
    for frame in reversed(range(len(emissions))):
        at_hubs = ending[frame + 1] + np.bincount(network.sources, flow[first], hubs.shape[1])
        flow[first] = 0
        posterior[:-1] += flow[1:]
        posterior[last] += at_hubs[network.targets] * shares[frame]
        np.maximum(posterior, _LEAST_POSTERIOR, out=posterior)
        np.multiply(posterior, moved[frame], out=flow)
        moved[frame] = posterior
        posterior -= flow
        visits += flow
    return Occupancy(totals, moved, visits)
