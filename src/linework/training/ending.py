"""How every run ends: the model is stored, scored as stored, and given its card."""

import math
import time
from pathlib import Path

from msgspec.structs import replace
from torch import Tensor, nn

from linework.cores import thread_count
from linework.datasets.sample import Sample
from linework.detection.card import CARD_FILE, QUANTISED_FILE, Card, Figures, Part, write_json
from linework.detection.detector import Member
from linework.detection.runtime import OnnxNetwork
from linework.detection.torch_runtime import borrowed_sha256, load_borrowing, placed, torch_device
from linework.scoring.curves import Score
from linework.scoring.scorer import Scorer
from linework.training.export import export, load_network
from linework.training.material import Material
from linework.training.quantise import quantise
from linework.training.run import Run
from linework.training.validation import live, validate

# What `--minutes` keeps back for the export, and the most of it that one validation gets.
_EXPORT_SECONDS = 20
_VALIDATION_SHARE = 0.06
# The most ODS that integers may cost.
_QUANTISATION_COST = 0.002


class Ending:
    """Planned before training, so that a run of `seconds` can keep back its `duration`."""

    def __init__(self, network: nn.Module, card: Card, material: Material, seconds: float) -> None:
        self._network, self._card = network, card
        self._scores: dict[str, Figures] = {}
        self.checks, self.validation = material.checks, 0.0
        if seconds < math.inf:
            each = _seconds_for(live(network, card), self.checks[0])
            self.checks = self.checks[: max(1, int(_VALIDATION_SHARE * seconds / each))]
            self.validation = each * len(self.checks)
        self.duration = _EXPORT_SECONDS + self.validation
        part = f", first {len(self.checks)}" if len(self.checks) < len(material.checks) else ""
        seen = material.checked in card.trained_on or not set(self.checks).isdisjoint(material.samples)
        self.checked_on = f"{material.checked}{part}{' (seen in training)' * seen}"

    def score_start(self, origin: Part) -> None:
        """Before training: the starting weights, run as their own card says, on the same checks."""
        card = replace(origin.card, input=self._card.input)
        self._scores[f"{self.checked_on}, before training"] = _figures(
            validate(live(self._network, card), self.checks, self._card)
        )

    def finish(
        self,
        run: Run,
        log: list[dict[str, float]],
        *,
        storage: str = "float16",
        weights: Path | None = None,
        origin: bytes = b"",
        calibration: Tensor | None = None,
    ) -> Card:
        """The last entry of `log` gets the ODS. With `calibration` pictures, integers are tried too."""
        card = replace(self._card, borrowed_sha256=borrowed_sha256(self._network))
        export(self._network, card, run.folder, storage, origin)
        score = validate(_as_stored(run.folder, card, weights), self.checks)
        if calibration is not None and not card.borrowed_sha256:
            card, score = self._quantised_if_harmless(run.folder, card, score, calibration)
        run.write_log([*log[:-1], log[-1] | {"ods": score.ods}])
        scores = {self.checked_on: _figures(score)} | self._scores
        card = replace(card, threshold=round(score.threshold, 2), scores=scores)
        write_json(run.folder / CARD_FILE, card)  # Last: a folder with a card holds a whole model.
        return card

    def _quantised_if_harmless(
        self, folder: Path, card: Card, score: Score, calibration: Tensor
    ) -> tuple[Card, Score]:
        quantise(folder, calibration)
        quantised = replace(card, quantised=True)
        its_score = validate(_on_cpu(folder, quantised), self.checks)
        if score.ods - its_score.ods < _QUANTISATION_COST:
            return quantised, its_score
        (folder / QUANTISED_FILE).unlink()
        return card, score


def _figures(score: Score) -> Figures:
    return Figures(round(score.ods, 4), round(score.ois, 4), round(score.ap, 4))


def _seconds_for(member: Member, sample: Sample) -> float:
    picture, truth = sample.read(member.card.input)
    Scorer().add(member.edges(picture[:32, :32]).clip(0, 1), truth[:, :32, :32])  # First calls are slow.
    began = time.monotonic()
    validate(member, [sample])
    return time.monotonic() - began


def _as_stored(folder: Path, card: Card, weights: Path | None) -> Member:
    if card.borrowed_sha256:
        return Member(card, load_borrowing(folder, card, weights, None, "auto"))
    if (device := torch_device()).type == "cuda":  # The ONNX Runtime that we install would leave it idle.
        return live(placed(load_network(folder, card), device), card)
    return _on_cpu(folder, card)


def _on_cpu(folder: Path, card: Card) -> Member:
    return Member(card, OnnxNetwork(folder, card, thread_count(), "cpu"))
