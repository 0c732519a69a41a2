"""The steps of a correlation filter on a frame: cut a window, respond to it, and learn from it."""

from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.motion import Point
from keepsight.filters import fourier
from keepsight.filters.bank import FilterBank
from keepsight.filters.features import Cells, FeatureExtractor, spectra
from keepsight.filters.fourier import Shift, Spectrum
from keepsight.filters.settings import FilterSettings

CENTRED = 0.0, 0.0


class CorrelationFilter:
    """`count` filters on one feature network. `bank` holds what they have learnt."""

    def __init__(self, settings: FilterSettings, threads: int | None = None, count: int = 1) -> None:
        self.settings, self._count = settings, count
        self._extract = FeatureExtractor(settings.weights, settings.crop_size, threads)
        self.grid, self.digest = self._extract.grid, self._extract.digest
        self._taper = settings.search_window(self.grid)
        self._label = fourier.gaussian_label(self.grid, settings.label_sigma(self.grid))

    def start(self, features: FloatArray, box: Box) -> None:
        """Forget everything, and learn the `features` around `box`."""
        sample = self.sample(features[0], box)
        self.bank = FilterBank(sample, self._label, self.settings.regularisation, self._count)

    def features(
        self,
        frame: Frame,
        box: Box,
        centre: Point | None = None,
        scale: float = 1.0,
        cells: Cells | None = None,
    ) -> FloatArray:
        """(1, channels, grid, grid), of `box`'s search window, or of one like it at `centre`."""
        width, height = self.settings.window(box)
        return self._extract(frame, centre or box.centre, (width * scale, height * scale), cells)

    def cell(self, box: Box, scale: float = 1.0) -> tuple[float, float]:
        """The width and height of a cell of `box`'s search window, in pixels."""
        width, height = self.settings.window(box)
        return width * scale / self.grid, height * scale / self.grid

    def search(self, features: FloatArray) -> Spectrum:
        """The spectra that all the filters respond to."""
        return spectra(features, self._taper)

    def respond(self, features: FloatArray) -> Spectrum:
        """Each filter's response."""
        return self.bank.respond(self.search(features))[:, 0]

    def sample(self, features: FloatArray, box: Box, shift: Shift = CENTRED) -> Spectrum:
        """What to learn from one scale's features, in which `box` lies `shift` cells off the middle."""
        return spectra(features[None], self.settings.sample_window(self.grid, box, shift))[0]

    def sample_cells(self, box: Box, shift: Shift = CENTRED) -> Cells:
        """The cells that `sample` reads: by default, a quarter of them."""
        return fourier.support(self.settings.sample_window(self.grid, box, shift))
