"""One Gauss-Newton step for a sparse least-squares problem."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import splu

from cnmd.kernel import kernel
from cnmd.space import Array, Vector

FIXED = -1
"""The column of whatever is not solved for."""
_DENSE_UNKNOWNS = 500
"""Below this, a dense factorisation is faster than a sparse one."""
_DAMPING = 1e-3
"""Keeps still whatever nothing else determines."""


class LeastSquares:
    _inverse_times: Callable[[Vector], Vector]

    def __init__(self, unknowns: int) -> None:
        self._unknowns = unknowns
        self._blocks: list[tuple[Array, Vector, Vector]] = []

    def add(self, columns: Array, slopes: Vector, errors: Vector, weights: Vector | float) -> None:
        """Add a row an error: `weight * (error + slopes . change[columns])` is to be small."""
        scaled = np.ascontiguousarray((slopes.T * weights).T)
        self._blocks.append((np.ascontiguousarray(columns), scaled, errors * weights))

    def solve(self) -> Vector:
        """The best change. It ends in an extra zero, so that `change[FIXED]` is none."""
        size = self._unknowns + 1
        if size <= _DENSE_UNKNOWNS:
            hessian, gradient = np.eye(size) * _DAMPING, np.zeros(size)
            for block in self._blocks:
                _accumulate(*block, hessian, gradient)
            factor = cho_factor(hessian, lower=True, overwrite_a=True, check_finite=False)
            self._inverse_times = lambda b: cho_solve(factor, b, check_finite=False)
        else:
            jacobian = sparse.vstack([_matrix(*block[:2], size) for block in self._blocks])
            gradient = jacobian.T @ np.concatenate([block[2] for block in self._blocks])
            self._inverse_times = splu(
                (jacobian.T @ jacobian + _DAMPING * sparse.eye_array(size)).tocsc(),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            ).solve
        return np.asarray(-self._inverse_times(gradient))

    def covariance(self, columns: Array) -> Vector:
        """Of some unknowns, after `solve`."""
        units = np.zeros((self._unknowns + 1, len(columns)))
        units[columns, np.arange(len(columns))] = columns != FIXED
        return np.asarray(self._inverse_times(units)[columns])


def cauchy(deviations: Vector, width: float) -> Vector:
    """The factor on a row's weight that makes its loss Cauchy's."""
    return np.asarray(1 / np.sqrt(1 + (deviations / width) ** 2))


def _matrix(columns: Array, slopes: Vector, size: int) -> sparse.csr_array:
    free = columns != FIXED
    starts = np.r_[0, free.sum(axis=1).cumsum()]
    return sparse.csr_array((slopes[free], columns[free], starts), shape=(len(columns), size))


@kernel
def _accumulate(
    columns: Array, slopes: Vector, errors: Vector, hessian: Vector, gradient: Vector
) -> None:
    for row in range(len(errors)):
        for a in range(columns.shape[1]):
            if columns[row, a] != FIXED:
                gradient[columns[row, a]] += slopes[row, a] * errors[row]
                for b in range(columns.shape[1]):
                    if columns[row, b] != FIXED:
                        hessian[columns[row, a], columns[row, b]] += slopes[row, a] * slopes[row, b]
