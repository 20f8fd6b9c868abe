from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Chains",
    "Dynamics",
    "Lattice",
    "Potential",
    "Probe",
    "System",
    "__version__",
    "backends",
    "cpu_count",
    "current_backend",
    "disagreement",
    "run_blocks",
    "run_pilots",
    "updates",
    "use_backend",
    "vorticity",
]
__version__: str

_Bytes = NDArray[np.uint8]
_Reals = NDArray[np.float64]
_Sites = NDArray[np.uint32]
_Term = tuple[float, Sequence[int], _Sites]
_Progress = Callable[[float], None] | None

def backends() -> list[str]: ...
def current_backend() -> str: ...
def use_backend(name: str) -> None: ...
def updates() -> list[str]: ...
def cpu_count() -> int: ...
def vorticity(
    angles: NDArray[np.float32], shape: Sequence[int], turn: float, threads: int
) -> NDArray[np.int8]: ...
def run_blocks(
    blocks: Sequence[Any], configurations: _Bytes, rows: NDArray[np.int64], threads: int, progress: _Progress
) -> list[tuple[list[int], _Reals]]: ...
def run_pilots(
    trials: Sequence[Any], threads: int, progress: _Progress
) -> list[list[tuple[list[int], int, int, int, float, int | None]]]: ...
def disagreement(series: _Reals, kinds: int, allowance: float) -> tuple[float, float]: ...

@final
class Lattice:
    def __new__(cls, sites: int, edges: _Sites, colours: _Bytes | None = None) -> Self: ...
    def winding_wall(
        self, crossings: NDArray[np.int64], configurations: _Bytes, threads: int
    ) -> NDArray[np.bool_]: ...

@final
class System:
    def __new__(
        cls,
        spins: tuple[str, Sequence[float]],
        lattice: Lattice,
        couplings: _Reals,
        field: float,
        terms: Sequence[_Term],
        symmetries: tuple[Sequence[_Sites], Sequence[_Sites], Sequence[int]],
    ) -> Self: ...
    def check(self, entries: Sequence[Any]) -> None: ...
    def bundle_width(self, chains: int, entries: Sequence[Any]) -> int: ...
    def satisfying_signs(self) -> NDArray[np.int8] | None: ...

@final
class Probe:
    def __new__(
        cls,
        system: System,
        groups: Sequence[_Sites],
        modes: Sequence[tuple[str, Sequence[float]]],
        twists: Sequence[tuple[_Sites, _Reals, _Reals]],
        plaquettes: _Sites,
        correlations: Sequence[tuple[str, _Sites]],
        products: Sequence[tuple[str, _Term]],
    ) -> Self: ...
    def names(self) -> list[str]: ...
    def observe(self, configurations: _Bytes, threads: int) -> _Reals: ...

@final
class Chains:
    def __new__(
        cls, system: System, temperatures: _Reals, start: _Bytes, seed: int, threads: int
    ) -> Self: ...
    def advance(self, entries: Sequence[Any], rounds: int, apart: bool, threads: int) -> None: ...
    def width(self) -> int: ...
    def measure(self, probe: Probe, column: str, threads: int) -> _Reals: ...
    def store(self, out: _Bytes, threads: int) -> None: ...

@final
class Potential:
    @staticmethod
    def double_well() -> Potential: ...
    @staticmethod
    def gaussian(couplings: _Reals, field: _Reals) -> Potential: ...
    @staticmethod
    def rotors(system: System) -> Potential: ...
    @staticmethod
    def callback(function: Callable[[_Reals], tuple[_Reals, _Reals]], dimension: int) -> Potential: ...
    def evaluate(self, positions: _Reals, energies: _Reals, gradients: _Reals) -> None: ...

@final
class Dynamics:
    def __new__(
        cls, potential: Potential, scheme: Any, start: _Reals, signs: _Reals, seed: int, threads: int
    ) -> Self: ...
    def record(self, steps: int, positions: _Reals, energies: _Reals, progress: _Progress) -> None: ...
    def tally(self) -> tuple[int, int, int]: ...
    def signs(self) -> _Reals: ...
