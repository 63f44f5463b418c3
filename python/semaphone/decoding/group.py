"""Tests across speakers or listeners, gathered into tidy tables."""

from collections import defaultdict
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from semaphone.decoding import dynamics
from semaphone.decoding.units import GENERALIZED, POSITIONS, SUBSETS, TRANSFER, mean_of_known
from semaphone.stats.clusters import cluster_test, one_sample_t

_MATRIX_PERMUTATIONS = 1000
_EDGES = "P1 - P-1: phonetic"


class GroupTests:
    """Collects rows for the study's tables, and its arrays.

    ``curves`` has the mean time courses, ``clusters`` their clusters, ``decoding`` a verdict for
    each, and ``comparisons`` the tests of single numbers.

    Units share a language, and listeners a story, so what the covariates miss of its correlations
    is alike in all of them, and becomes significant however small it is. Every test is therefore
    of the excess over a floor. A test of a peak, width or angle has a p-value no lower than that of
    the scores that it summarizes.
    """

    def __init__(
        self, features: pd.DataFrame, n_permutations: int, seed: int, margin: float
    ) -> None:
        self.margin = margin
        self.floors: dict[str, float] = {}
        self.features, self.n_permutations, self.seed = features, n_permutations, seed
        self.parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.p_values: dict[tuple[str, str, str], float] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self._kept: dict[str, dict[str, np.ndarray]] = {}

    def add_signal(
        self, signal: str, units: dict[str, np.ndarray], times: np.ndarray, evoked: float
    ) -> None:
        """Test the stacked results of ``decode_unit`` for the sound or the brain.

        ``evoked`` is the score of elapsed time, which measures the response to any phoneme.
        """
        self.floors[signal] = self.floor_of(units["scores"], evoked)
        self.signal, self.times, self._kept[signal] = signal, times, {}
        self.arrays |= {f"{signal}_times": times, f"{signal}_scores": units["scores"]}
        # A story's own error relates to a listener's as the response does to the noise.
        explained = np.nansum(mean_of_known(units["scores"], 0), axis=1).max().clip(0, 1)
        self._story_sds = 2 * np.sqrt(explained) if signal == "brain" and self.margin else 0
        self._time_courses(units)
        self._generalization(units["generalization"])
        self._contrasts(dict(zip(SUBSETS, units["subsets"].swapaxes(0, 1), strict=True)))

    def floor_of(self, scores: np.ndarray, evoked: float = 0.0) -> float:
        """Return the margin's share of the strongest of (units, times, features)."""
        table = pd.DataFrame(scores.reshape(len(scores), -1), dtype=float)
        # Less three standard errors, so that a merely noisy feature does not set the floor.
        return float(self.margin * max(evoked, (table.mean() - 3 * table.sem()).max()))

    def compare_signals(self) -> None:
        """Contrast the brain with the sound."""
        sound, brain, self.signal = self._kept["sound"], self._kept["brain"], "brain and sound"
        phonetic = (self.features["family"] == "phonetic").to_numpy()
        for name, chosen in (("phonetic", phonetic), ("other", ~phonetic)):
            pair = np.array([brain["means"][chosen], sound["means"][chosen]])
            pair = pair[:, ~np.isnan(pair).any(axis=0)]
            if pair.shape[1] > 2:
                r, p_value = stats.spearmanr(*pair)
                row = {"statistic": r, "n": pair.shape[1], "p_value": p_value}
                self._comparison(f"Spearman r of {name} features' scores", **row)
        for name in (name for name in brain if name.startswith("share")):
            a, b = (side[name][~np.isnan(side[name])] for side in (brain, sound))
            if min(len(a), len(b)) > 1:
                t, p_value = stats.ttest_ind(a, b, equal_var=False)
                row = {"a": a.mean(), "b": b.mean(), "statistic": t, "p_value": p_value}
                self._comparison(f"{name}: brain, sound", n=len(a) + len(b), **row)
        self.paired("overlap, across positions: brain, sound", brain["overlap"], sound["overlap"])
        lags = brain["peaks"] - sound["mean peaks"][:, None]
        differ = min(self.p_values.get((s, "contrast", _EDGES), 1.0) for s in ("sound", "brain"))
        self.paired("peak's lag behind the sound (ms): P1, P-1", lags[0], lags[1], differ)

    def paired(self, measure: str, a: np.ndarray, b: np.ndarray, least_p: float = 0.0) -> None:
        """Add a paired t-test of the units that have both values."""
        both = ~np.isnan(a - b)
        if (n := int(both.sum())) > 1:
            t = float(one_sample_t((a - b)[both]))
            row = {"a": a[both].mean(), "b": b[both].mean(), "statistic": t}
            p_value = max(2 * stats.t.sf(abs(t), n - 1), least_p if self.margin else 0.0)
            self._comparison(measure, n=n, p_value=p_value, **row)

    def add_overlap(self, matrices: np.ndarray, floor: float, noise: float = 0.0) -> np.ndarray:
        """Add the overlap of positions, given (units, ``GENERALIZED``, train, test)."""
        above = one_sample_t(_excess(matrices[:, 1 : 1 + len(POSITIONS)], floor))
        above = above > dynamics.OVERLAP_T
        step = self.times[1] - self.times[0]
        inner = ~np.isin(POSITIONS, ["P1", "P-1"])
        overlap = dynamics.position_overlap(above, step)
        without = dynamics.position_overlap(above & inner[:, None, None], step)
        self._add(
            "overlap", noise=noise, position=POSITIONS, overlap=overlap, without_edges=without
        )
        return overlap

    def _add(self, table: str, **columns: object) -> None:
        self.parts[table].append(pd.DataFrame({"signal": self.signal} | columns))

    def _comparison(self, measure: str, **row: object) -> None:
        self._add("comparisons", measure=[measure], **({"a": np.nan, "b": np.nan} | row))

    def _curve(
        self,
        analysis: str,
        series: str,
        values: np.ndarray,
        shares: np.ndarray | None = None,
        window: tuple[float, float] = (-np.inf, np.inf),
        threshold_p: float = 0.05,
    ) -> float:
        """Test (units, times), and return the p-value.

        Shares are only shown: dividing by a peak would bias a test.
        """
        inside, known = (
            (self.times >= window[0]) & (self.times <= window[1]),
            ~np.isnan(values[:, 0]),
        )
        values, times = values[known][:, inside], self.times[inside]
        if len(values) < 2 or not len(times):
            return 1.0
        key = {"analysis": analysis, "series": series}
        floor = self._contrast_floor(values) if analysis == "contrast" else self.floors[self.signal]
        mean = values.mean(axis=0)
        test = cluster_test(
            _excess(values, floor),
            threshold_p=threshold_p,
            n_permutations=self.n_permutations,
            seed=self.seed,
        )
        shown = pd.DataFrame(values * np.nan if shares is None else shares[known][:, inside])
        found = test.clusters
        self._add(
            "curves", **key, time_ms=times, score=mean, se=stats.sem(values), t=test.t,
            share=shown.mean(), share_se=shown.sem(), significant=test.significant(),
        )  # fmt: skip
        found = found.assign(from_ms=times[found["first"]], to_ms=times[found["last"]])
        found = found[["from_ms", "to_ms", "mass", "p_value"]]
        self._add("clusters", **key, **found.to_dict("series"))
        if analysis != "contrast":
            found = found[found["mass"] > 0]
        best = found.iloc[0].to_dict() if len(found) else {"p_value": 1.0}
        peak = np.abs(mean).argmax() if analysis == "contrast" else mean.argmax()
        self._add("decoding", **key, n=[len(values)], peak=mean[peak], peak_ms=times[peak], **best)
        self.p_values[self.signal, analysis, series] = best["p_value"]
        return float(best["p_value"])

    def _contrast_floor(self, differences: np.ndarray) -> np.ndarray:
        spread = pd.DataFrame(differences.reshape(len(differences), -1)).std().to_numpy()
        story = self._story_sds * spread.reshape(differences.shape[1:])
        return np.fmax(story, self.floors[self.signal])

    def _groups(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """Average (units, times, phonetic features) over all of them, and by group."""
        groups = self.features["group"].to_numpy()[: scores.shape[2]]
        means = {name: mean_of_known(scores[..., groups == name], 2) for name in pd.unique(groups)}
        return {"phonetic": mean_of_known(scores, 2)} | means

    def _time_courses(self, units: dict[str, np.ndarray]) -> None:
        scores, kept = units["scores"], self._kept[self.signal]
        shares, kept["means"] = dynamics.variance_shares(scores), mean_of_known(scores.mean(1), 0)
        whole = np.nansum(scores, axis=(1, 2))
        for family, rows in self.features.groupby("family", sort=False).indices.items():
            summed = np.nansum(shares[..., rows], axis=2)
            self._curve("family", str(family), mean_of_known(scores[..., rows], 2), summed)
            part = np.nansum(scores[..., rows], axis=(1, 2))
            kept[f"share of {family} features"] = part / np.where(whole > 0, whole, np.nan)
            self._add("shares", family=[family], share=part.sum() / whole.sum())
        for column, name in enumerate(self.features["feature"]):
            self._curve("feature", name, scores[..., column], shares[..., column])
        phonetic = scores[..., : units["shifted"].shape[2]]
        for analysis, values in (("group", phonetic), ("shifted", units["shifted"])):
            for name, curve in self._groups(values).items():
                self._curve(analysis, name, curve)
        for lag, curve in enumerate(units["history"].swapaxes(0, 1)):
            self._curve("history", f"{lag} back" if lag else "current", curve)
        transfer, curves = units["transfer"].swapaxes(0, 1), mean_of_known(units["transfer"], 3)
        relative = dynamics.variance_shares(curves.swapaxes(1, 2))
        for number, name in enumerate(TRANSFER):
            self._curve("transfer", name, curves[:, number], relative[..., number])
            if number:
                first, other = _shared_means(transfer[0], transfer[number])
                self._curve("contrast", f"from P1: P1 - {name}", first - other)

    def _generalization(self, matrices: np.ndarray) -> None:
        floor, step = self.floors[self.signal], self.times[1] - self.times[0]
        excess = _excess(matrices, floor)
        self.arrays[f"{self.signal}_generalization"] = mean_of_known(matrices, 0)
        self.arrays[f"{self.signal}_generalization_t"] = one_sample_t(excess)
        self._kept[self.signal]["overlap"] = self.add_overlap(matrices, floor)
        n_permutations = min(self.n_permutations, _MATRIX_PERMUTATIONS)
        test = partial(cluster_test, n_permutations=n_permutations, seed=self.seed)
        shapes, tests = {}, {}
        for name in ("all", "short", "long"):
            tests[name] = test(excess[:, GENERALIZED.index(name)])
            chosen = matrices[:, GENERALIZED.index(name)]
            table = pd.DataFrame([asdict(dynamics.generalization_shape(m, step)) for m in chosen])
            shapes[name] = table.to_numpy().T
            self._add("shapes", subset=name, unit_number=table.index + 1, **table.to_dict("series"))
        masks = [found.significant() & (found.t > 0) for found in tests.values()]
        self.arrays[f"{self.signal}_generalization_clusters"] = np.array(masks, dtype=np.float32)
        decoded = min(tests["all"].clusters.query("mass > 0")["p_value"], default=1.0)
        self.paired("duration (ms): diagonal, rows", shapes["all"][0], shapes["all"][1], decoded)
        by_length = matrices[:, GENERALIZED.index("short")] - matrices[:, GENERALIZED.index("long")]
        found = test(_excess(by_length, self._contrast_floor(by_length))).clusters
        for row, measure in enumerate(("width (ms)", "angle (degrees)"), 1):
            pair, differ = (shapes["short"][row], shapes["long"][row]), found["p_value"]
            self.paired(f"{measure}: short, long phonemes", *pair, min(differ, default=1.0))

    def _contrasts(self, subsets: dict[str, np.ndarray]) -> None:
        curves = {name: mean_of_known(scores, 2) for name, scores in subsets.items()}
        for name in SUBSETS[1:]:
            self._curve("subset", name, curves[name])
        for name, difference in self._groups(subsets["P1"] - subsets["P-1"]).items():
            self._curve("contrast", f"P1 - P-1: {name}", difference)
        long, short = _shared_means(subsets["long word"], subsets["short word"])
        self._curve("contrast", "long - short word", long - short)
        for name in ("surprisal", "entropy"):
            high, low = _shared_means(subsets[f"high {name}"], subsets[f"low {name}"])
            differ = self._curve("contrast", f"high - low {name}", high - low)
            self.paired(f"peak score: high, low {name}", high.max(axis=1), low.max(axis=1), differ)
        entropy = mean_of_known(subsets["high entropy"] - subsets["low entropy"], 2)
        self._curve("contrast", "high - low entropy, 300-420 ms", entropy, None, (300, 420))
        self._curve("contrast", "high - low entropy, 0-500 ms", entropy, None, (0, 500), 0.1)
        edges = np.array([curves["P1"], curves["P-1"]])
        peaks = np.where(np.isnan(edges[..., 0]), np.nan, self.times[edges.argmax(axis=2)])
        self._kept[self.signal]["peaks"] = peaks
        self._kept[self.signal]["mean peaks"] = self.times[mean_of_known(edges, 1).argmax(axis=1)]
        differ = self.p_values.get((self.signal, "contrast", _EDGES), 1.0)
        self.paired("peak time (ms): P1, P-1", peaks[0], peaks[1], differ)


def _excess(values: np.ndarray, floor: float | np.ndarray) -> np.ndarray:
    """Move the units' mean towards zero by the floor, and keep their spread."""
    return values - mean_of_known(values, 0).clip(-floor, floor)


def _shared_means(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Average two subsets over the features that both have; any other would pass for an effect."""
    return mean_of_known(np.where(np.isnan(a - b), np.nan, [a, b]), 3)
