"""Which case has which index: the seeds, each single move, then pairs and random mutation."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from deeprel.model.api import DEADLY, Seed, known_defaults
from deeprel.model.expr import Arguments, Expr, Tensor, map_leaves
from deeprel.model.jobs import FuzzRequest
from executor_svc.worker.generate import freefuzz, real_sizes
from executor_svc.worker.generate.moves import (
    HARDEST,
    Move,
    corner_pairs,
    mode_pairs,
    moves_for,
    redrawn,
)
from executor_svc.worker.oracle import preconditions
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.run.board import MAX_FLAGS
from executor_svc.worker.values import arrays, contents
from executor_svc.worker.values.arguments import lead_tensor, mode_of
from executor_svc.worker.values.features import NOT_FINITE, features

# What the board's flags say of each case of the systematic pass.
ACCEPTED, REJECTED = 1, 2
# So many slow cases in a row differ only in their contents, and share one compiled function.
SLOW_BLOCK = 20
_FULL_SEEDS = 2
_PAIR_EVERY, _UNREPAIRED_EVERY = 3, 5
_REAL_SIZE_EVERY = 150
_CORNERS_AT_ONCE = (2, 2, 2, 3, 4)
_IN_EACH_MODE = ("*:ordinary", "*:dtype-float64", "*:dtype-bfloat16", "*:dtype-uint8", "*:long-0")
_FLAVOURS = (*contents.PLAIN, *contents.PLAIN, *["ordinary", "scaled"] * 2, *contents.HARD)


class Case(NamedTuple):
    seed: Seed
    arguments: Arguments
    changes: tuple[str, ...] = ()
    is_random: bool = False


class Cases:
    def __init__(self, adapter: Adapter, request: FuzzRequest, flags: memoryview) -> None:
        self._adapter = adapter
        self._request = request
        self._flags = flags
        self._seeds = [seed for seed in request.seeds if seed.origin != DEADLY] or request.seeds
        self._parents = [*self._seeds, *request.corpus]
        self._moves: dict[int, list[Move]] = {}
        self._rejected: frozenset[str] | None = None
        self._random = Random(0)
        rules = preconditions.rules_for(adapter, request.source.name)
        self._can_repair = not request.paper and any(
            p.requirement.repair for p in rules.preconditions
        )
        self._planned = [] if request.paper else self._systematic()

    @property
    def systematic(self) -> int:
        return 0 if self._request.slow else len(self._planned)

    def __getitem__(self, index: int) -> Case:
        case = self._drawn(index)
        # Some random cases stay as they are, since a broken precondition must not crash either.
        is_due = (
            self._can_repair and case.changes and (index % _UNREPAIRED_EVERY or not case.is_random)
        )
        return self._repaired(case) if is_due else case

    def _repaired(self, case: Case) -> Case:
        """New contents or sizes seldom meet a precondition. A corner is meant to break it."""
        if features(case.arguments) & {*NOT_FINITE, "extreme integer"}:
            return case
        source, aimed_at = self._request.source, {c.partition(":")[0] for c in case.changes}
        defaults = known_defaults(source, case.seed.signature)
        valid = preconditions.repaired(
            self._adapter, source.name, case.arguments, defaults, aimed_at
        )
        return case._replace(arguments=valid)

    def _drawn(self, index: int) -> Case:
        request, random = self._request, self._random
        if request.slow:
            return self._slow(index)
        random.seed(request.random_seed * 1_000_003 + index)
        if request.paper:
            seed = random.choice(self._seeds)
            mutated = freefuzz.mutated(seed.arguments, request.pool, self._adapter.dtypes, random)
            return Case(seed, *mutated, is_random=True)
        if index < len(self._planned):
            return self._applied(*self._planned[index], is_random=False)
        if index % _REAL_SIZE_EVERY == 1:
            return self._at_real_size()
        return self._pair() if index % _PAIR_EVERY == 0 else self._mutant()

    def _systematic(self) -> list[tuple[Seed, tuple[Move, ...]]]:
        """Later seeds add only the moves that earlier ones of their signature lacked."""
        seeds = self._seeds
        planned: list[tuple[Seed, tuple[Move, ...]]] = [(seed, ()) for seed in self._request.seeds]
        planned += self._in_each_mode()
        done: dict[object, set[str]] = {}
        for place, seed in enumerate(seeds):
            labels = done.setdefault((seed.signature, place if place < _FULL_SEEDS else 0), set())
            moves = [move for move in self._moves_of(place) if move.label not in labels]
            if place > 1:
                moves = [move for move in moves if move.label.count(":") == 1]
                # It may be the only seed in its mode.
                moves += [move for move in self._moves_of(place) if move.label in HARDEST]
            labels.update(move.label for move in moves)
            planned += [(seed, (move,)) for move in moves]
            if place == 0 and not self._adapter.compile_seconds:
                planned += [(seed, (move,)) for move in real_sizes.first_moves(seed.arguments)]
            if place < _FULL_SEEDS:
                pairs = corner_pairs(moves, seed.arguments) + mode_pairs(moves, seed.arguments)
                planned += [(seed, pair) for pair in pairs]
        if self._adapter.compile_seconds:
            planned.sort(key=lambda case: case[0] is not seeds[0] or not _only_refills(case[1]))
        return planned[:MAX_FLAGS]

    def _in_each_mode(self) -> list[tuple[Seed, tuple[Move, ...]]]:
        """Each mode but the first seed's meets other dtypes and real sizes early, in turns."""
        first = {mode_of(self._seeds[0].arguments), ()}
        places = {mode_of(seed.arguments): n for n, seed in reversed(list(enumerate(self._seeds)))}
        streams = []
        for place in sorted(n for mode, n in places.items() if mode not in first):
            seed = self._seeds[place]
            moves = [move for move in self._moves_of(place) if move.label in _IN_EACH_MODE]
            moves += [] if self._adapter.compile_seconds else real_sizes.first_moves(seed.arguments)
            streams.append([(seed, (move,)) for move in moves])
        return [case for turn in itertools.zip_longest(*streams) for case in turn if case]

    def _moves_of(self, place: int) -> list[Move]:
        if place not in self._moves:
            seed = self._parents[place]
            signature = self._request.source.signatures[seed.signature]
            self._moves[place] = moves_for(self._adapter, signature, seed.arguments)
        return self._moves[place]

    def _pair(self) -> Case:
        """Two corners at once, and at times more, whether or not each is accepted alone."""
        random = self._random
        place = random.randrange(len(self._parents))
        seed, moves = self._parents[place], self._moves_of(place)
        chosen = random.choices(moves, k=random.choice(_CORNERS_AT_ONCE)) if moves else []
        return self._applied(seed, chosen, is_random=False)

    def _at_real_size(self) -> Case:
        """On top of a case that the source is likely to accept."""
        case = self._mutant()
        move = real_sizes.random_move(case.arguments, self._random)
        arguments = move.change(case.arguments, self._random)
        return Case(case.seed, arguments, (*case.changes, move.label), True)

    def _mutant(self) -> Case:
        """New contents, after up to three moves that the source is known to accept."""
        random = self._random
        place = random.randrange(len(self._parents))
        seed, moves = self._parents[place], self._moves_of(place)
        borrowed = self._borrowed(seed)
        rejected = self._rejected_labels()
        drawn = (random.choice(moves) for _ in range(12 if moves else 0))
        gentle = (move for move in drawn if move.label not in rejected)
        chosen = [*itertools.islice(gentle, random.choice((1, 1, 1, 2, 2, 3))), *borrowed]
        case = self._applied(seed, chosen, is_random=True)
        lead, flavour = lead_tensor(case.arguments), random.choice(_FLAVOURS)
        if f"*:{flavour}" in rejected:
            flavour = next((f for f in contents.PLAIN if f"*:{f}" not in rejected), "")
        is_index = lead and not arrays.is_inexact(lead.dtype) and "*:ordinary" in rejected
        if lead is None or not lead.size or is_index or not flavour:
            return Case(seed, _with_other_numbers(case.arguments, random), case.changes, True)
        arguments = redrawn(case.arguments, flavour, random)
        return Case(seed, arguments, (*case.changes, f"*:{flavour}"), True)

    def _borrowed(self, seed: Seed) -> list[Move]:
        random, pool = self._random, self._request.pool
        if not pool or random.random() > 0.08:
            return []
        parameters = self._request.source.signatures[seed.signature].parameters
        name = random.choice(parameters).name if parameters else ""
        if not pool.get(name):
            return []
        value = random.choice(pool[name])
        return [Move(f"{name}:borrowed", lambda arguments, _: {**arguments, name: value})]

    def _applied(self, seed: Seed, moves: Sequence[Move], is_random: bool) -> Case:
        arguments = seed.arguments
        # Tied moves go last, so that they also cover the arguments that the others set.
        for move in sorted(moves, key=lambda move: move.label[0] == "*"):
            arguments = move.change(arguments, self._random)
        return Case(seed, arguments, tuple(move.label for move in moves), is_random)

    def _rejected_labels(self) -> frozenset[str]:
        if self._rejected is None:
            score: Counter[str] = Counter()
            for (_, moves), flag in zip(self._planned, self._flags):
                if len(moves) == 1:
                    score[moves[0].label] += 1 if flag == ACCEPTED else -2
            self._rejected = frozenset(label for label, value in score.items() if value <= 0)
        return self._rejected

    def _slow(self, index: int) -> Case:
        block, step = divmod(index, SLOW_BLOCK)
        random = self._random
        random.seed(self._request.random_seed * 1_000_003 + block)
        accepted = [s for s, flag in zip(self._planned, self._flags) if flag == ACCEPTED]
        usable = [s for s in accepted if not any(_is_degenerate(move.label) for move in s[1])]
        chosen = random.choice(usable) if block and usable else self._planned[0]
        seed, arguments, changes, _ = self._applied(*chosen, is_random=False)
        lead = lead_tensor(arguments)
        if step == 0 or type(lead) is not Tensor:
            return Case(seed, arguments, changes)
        flavours = contents.flavours(lead.dtype)
        flavour = flavours[(step - 1) % len(flavours)]
        random.seed(self._request.random_seed * 1_000_003 + index)
        return Case(seed, redrawn(arguments, flavour, random), (*changes, f"*:{flavour}"))


def _with_other_numbers(arguments: Arguments, random: Random) -> Arguments:
    """For a call whose tensors cannot vary."""

    def nudged(leaf: Expr) -> Expr:
        if type(leaf) is float:
            return round(leaf * random.uniform(0.2, 1.5), 3)
        return leaf + random.choice((0, 0, 1, 2, 5)) if type(leaf) is int and leaf > 0 else leaf

    return {name: map_leaves(value, nudged) for name, value in arguments.items()}


def _only_refills(moves: Sequence[Move]) -> bool:
    """Such cases differ from the one before in their contents alone, and need no compiling."""
    labels = (move.label.removeprefix("*:") for move in moves)
    return all(label in _FLAVOURS or label.startswith("long-float32:") for label in labels)


def _is_degenerate(label: str) -> bool:
    return (
        label.endswith((":empty", ":extreme")) or ":form-" in label or real_sizes.REAL_SIZE in label
    )
