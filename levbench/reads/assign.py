"""Assigning raw reads to references. docs/assign.md describes the steps.

Shared k-mers name a few candidates on either strand, and alignment chooses among them. Nothing is
trimmed beforehand, since a read's reference shows where its oligo starts and ends.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from math import ceil, log

import numpy as np

from levbench.reads.choosing import DOUBT, choose
from levbench.reads.kmers import NO_CANDIDATE, VOTE, KmerIndex
from levbench.reads.matches import MATCH, are_raw
from levbench.reads.placing import FLANK_K, Library, flank_kmers
from levbench.reads.spans import Spans, fetch
from levbench.sequences import Sequences

_BASES_AT_ONCE = 1_000_000

# Long k-mers settle most reads quickly. Short ones, common ones included, are for the rest.
_QUICK_KS, _SHORTEST_K = (11, 16), 4
_SPARE_BASES = 1  # each makes a chance match four times rarer
_QUICK_CANDIDATES, _THOROUGH_CANDIDATES = 4, 24
_SAFE_ERRORS = 2  # each costs at most k k-mers, so a candidate that trails by more is not tried
_SPARE_VOTES = 2  # times that lead, is what a typical read gets from a sample of its k-mers
_THOROUGH_K = 7  # or more, so that a k-mer occurs by chance in no more than so many places:
_CHANCE_LIST = 100
_LONGEST_LIST, _LONGEST_LIST_IN_DOUBT = 2000, 20_000  # a k-mer in more places is passed over
_KMERS_END_TO_END = 3  # in a short reference, so that a few errors leave one of them intact
_AROUND_DOUBT, _SHORTER_IN_DOUBT = 6, 2  # bases added to a doubtful part, and taken from k
_AMPLE_KMERS, _LEAST_DENSITY = 400, 1 / 8  # the k-mers of a longer reference are sampled

_SURVEYED_READS, _SURVEYED_BASES = 500, 200_000
_ASSUMED_RATE = 0.01  # where no read matches
_TYPICAL_SHARE = 0.95  # of the reads: the worst are left out of the error rate
_FLANK_SHARE, _FEWEST_SIGHTINGS = 0.1, 3  # of the reads, that have a k-mer of a flank


class Assigner:
    """Finds the references of a pool's reads, which may come in any number of batches.

    Args:
        references: The designed oligos, of which there is at least one.
        first_reads: Reads that show what the pool is like. Their order makes no difference.
        threads: How many threads to use.

    Attributes:
        first_copy: For each reference, the first that has its sequence on either strand. That one
            gets their reads.
        library: What the reads were found to have besides their oligos.
    """

    def __init__(self, references: Sequences, first_reads: Sequences, threads: int = 1) -> None:
        listed = Spans.of(references)
        _, self._numbers, copy_of = np.unique(
            listed.fingerprints()[0], return_index=True, return_inverse=True
        )
        self.first_copy = self._numbers[copy_of]
        self._references, self._threads = listed.take(self._numbers), threads

        bases, length = self._references.lengths.sum(), np.median(self._references.lengths)
        longest_k = max(int(length) // _KMERS_END_TO_END, _SHORTEST_K)
        self._quick_k = min(int(np.clip(log(bases, 4) + _SPARE_BASES, *_QUICK_KS)), longest_k)
        rare_k = ceil(log(max(bases, length**2) / _CHANCE_LIST, 4))
        self._thorough_k = min(max(rare_k, _THOROUGH_K), longest_k)
        self._lead = float(_SAFE_ERRORS * self._quick_k * VOTE)
        density = np.clip(_AMPLE_KMERS / length, _LEAST_DENSITY, 1)
        self._quick_indexes = [KmerIndex(self._references, self._quick_k, density)]
        self._index_with_long_lists = cache(partial(KmerIndex, self._references, density=1))
        self.library = self._survey(Spans.of(first_reads))

        # Most of the time goes in looking k-mers up, and a few of a clean read's are enough.
        intact_votes = length * (1 - self.library.rate) ** self._quick_k * VOTE
        enough = _SPARE_VOTES * self._lead / intact_votes
        if enough < density / 2:
            self._quick_indexes.insert(0, KmerIndex(self._references, self._quick_k, enough))

    def matches(self, reads: Sequences) -> np.ndarray:
        """A `MATCH` for each read, in order."""
        spans, matches = Spans.of(reads), np.zeros(len(reads), MATCH)
        step = max(len(reads) * _BASES_AT_ONCE // max(len(reads.codes), 1), 1)

        def fill(start: int) -> None:
            part = slice(start, start + step)
            matches[part] = self._match(spans.take(part), self.library)

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(fill, range(0, len(reads), step)))
        is_assigned = matches["reference"] >= 0
        matches["reference"][is_assigned] = self._numbers[matches["reference"][is_assigned]]
        return matches

    def _match(self, reads: Spans, library: Library) -> np.ndarray:
        matches, doubts = np.zeros(reads.size, MATCH), np.zeros(reads.size, DOUBT)
        doubts["is_open"] = True

        def settle(which: np.ndarray, candidates: tuple[np.ndarray, ...], lead: float) -> None:
            found, left = matches[which], doubts[which]
            choose(reads.take(which), self._references, candidates, lead, library, found, left)
            matches[which], doubts[which] = found, left

        for index in self._quick_indexes:
            if (is_open := doubts["is_open"].copy()).any():
                settle(
                    is_open, index.candidates(reads.take(is_open), _QUICK_CANDIDATES), self._lead
                )

        def look_again(which: np.ndarray, queries: Spans, k: int, longest_list: int) -> None:
            if not which.any():
                return
            # A k-mer that most references have says nothing.
            longest_list = min(longest_list, max(self._references.size // 2, 2 * _CHANCE_LIST))
            index = self._index_with_long_lists(k, longest_list=longest_list)
            named, _ = index.candidates(queries.take(which), _THOROUGH_CANDIDATES)
            named = _after_the_best(doubts[which], named)
            settle(which, (named, np.zeros_like(named)), np.inf)  # whatever their votes

        look_again(doubts["is_open"].copy(), reads, self._thorough_k, _LONGEST_LIST)
        # Among near-identical references only a short part of the read tells which is its own, and
        # chance votes from the rest can drown it.
        before = (doubts["start"] - _AROUND_DOUBT).clip(0)
        after = (reads.lengths - doubts["end"] - _AROUND_DOUBT).clip(0)
        is_close = doubts["is_open"] & (doubts["end"] > 0)
        short_k = max(self._thorough_k - _SHORTER_IN_DOUBT, _SHORTEST_K)
        look_again(is_close, reads.cut(before, after), short_k, _LONGEST_LIST_IN_DOUBT)
        return matches

    def _survey(self, reads: Spans) -> Library:
        """At first only plain matches count, and anything may be a flank. Those teach the rest."""
        _, in_hash_order = np.unique(reads.fingerprints()[0], return_index=True)
        sample = reads.take(in_hash_order[:_SURVEYED_READS])
        sample = sample.take(np.cumsum(sample.lengths) - sample.lengths < _SURVEYED_BASES)
        unknown = Library(0.0, True, 0, 0, np.ones(4**FLANK_K, bool))
        rough = self._learn(sample, unknown)
        return self._learn(sample, rough._replace(is_raw=True))

    def _learn(self, sample: Spans, assumed: Library) -> Library:
        matches = self._match(sample, assumed)
        sample, matches = sample.take(matches["reference"] >= 0), matches[matches["reference"] >= 0]
        if not sample.size:
            return Library(_ASSUMED_RATE, False, 0, 0, np.zeros_like(assumed.flanks))

        leads, tails = matches["start"], sample.lengths - matches["end"]
        is_raw = are_raw(matches, sample.lengths)
        rates = matches["distance"] / (matches["end"] - matches["start"])
        return Library(
            rate=float(rates[rates <= np.quantile(rates, _TYPICAL_SHARE)].mean()),
            is_raw=is_raw,
            lead=int(np.median(leads)) * is_raw,
            tail=int(np.median(tails)) * is_raw,
            flanks=_common_flanks(sample, leads, tails),
        )


def _after_the_best(doubts: np.ndarray, named: np.ndarray) -> np.ndarray:
    """The two best candidates so far, and then the new ones."""
    known = np.column_stack([doubts["best"], doubts["second"]])
    is_known = (named[:, :, None] == known[:, None]).any(axis=2)
    named = np.hstack([known, np.where(is_known, NO_CANDIDATE, named)])
    return np.take_along_axis(named, np.argsort(named == NO_CANDIDATE, kind="stable"), axis=1)


def _common_flanks(reads: Spans, leads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    sightings = np.zeros(4**FLANK_K, int)
    for number, (length, lead, tail) in enumerate(zip(reads.lengths, leads, tails, strict=True)):
        for turn, bases in (True, lead), (False, tail):
            if bases >= FLANK_K:
                sightings[flank_kmers(fetch(reads, number, turn)[length - bases :])] += 1
    return sightings >= max(_FLANK_SHARE * reads.size, _FEWEST_SIGHTINGS)
