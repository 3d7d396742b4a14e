"""The settings of every stage, in the order in which a frame passes them."""

from dataclasses import dataclass

from recognition.classical.alignment.coarse import CoarseSettings
from recognition.classical.alignment.trimmed_icp import IcpSettings
from recognition.classical.detection.eigenspace import ClassifierSettings
from recognition.classical.detection.hypotheses import HypothesisSettings
from recognition.classical.detection.nose_search import SearchSettings
from recognition.classical.features.patch import PatchSettings
from recognition.classical.features.surface import SurfaceSettings
from recognition.classical.geometry.range_image import RangeImageSettings
from recognition.classical.matching.matcher import NormalizationSettings
from recognition.classical.matching.ubm import AdaptationSettings
from recognition.classical.quality import QualitySettings


@dataclass(frozen=True)
class ClassicalSettings:
    """A model is trained for the defaults. Its arrays fit no other grids than theirs."""

    search: SearchSettings = SearchSettings()
    range_image: RangeImageSettings = RangeImageSettings()
    hypotheses: HypothesisSettings = HypothesisSettings()
    coarse: CoarseSettings = CoarseSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    icp: IcpSettings = IcpSettings()
    surface: SurfaceSettings = SurfaceSettings()
    patch: PatchSettings = PatchSettings()
    quality: QualitySettings = QualitySettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    normalization: NormalizationSettings = NormalizationSettings()


DEFAULTS = ClassicalSettings()
