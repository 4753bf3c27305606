"""The tangents and gradients of an integral or of an initial value problem, integrated by SciPy.

`rate(t, y)` is the derivative of y. `backward(t, y, g)` gives its gradients: for y, and for those
of the captured values that move.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from .arrays import Array
from .closures import Closed
from .containers import zero_gradient
from .jumps import require_no_moving_jump
from .trees import flattened, require_plain_items, unflattened


def inner_steps(times: Array) -> Array:
    return np.arange(len(times)) % max(len(times) - 1, 1) > 0


def require_integrated(name: str, found: Any) -> None:
    if found.get("status") == 1:
        raise ValueError(f"{name}: an event ended it, which is not modelled in the gradient")
    if not found.get("success", found["message"].startswith(("Integration succ", "Nothing"))):
        raise RuntimeError(f"{name} did not converge, so it has no gradient. {found['message']}")


class Integrator:
    name: str

    def _both(self, both: Closed, start: Array, t0: float, times: Array, size: float) -> Any:
        """The states at these times, the path of the states, and the times that it was seen at."""
        raise NotImplementedError

    def _adjoint(
        self, rate: Closed, pulled: Any, y0: Array, t0: float, times: Array, g: Array
    ) -> Any:
        """The gradients of y0 and of what moves, as one vector; then the path and its times."""
        raise NotImplementedError

    def _require_plain(self, rate: Closed, y0: Array) -> None:
        label = f"{self.name}: what its function reads"
        if np.iscomplexobj(y0):
            raise TypeError(f"{self.name} has a gradient only for real values; split y in two")
        require_plain_items(label, [y0, *rate.captured], sparse=True)

    def tangents(
        self, rate: Closed, moving: Any, both: Closed, start: Array, t0: float, times: Array
    ) -> Array:
        """y and then its tangent at each time. `both` is their rate, and captures more tangents."""
        count, dots = len(start) // 2, both.captured[len(rate.captured) :]
        self._require_plain(rate, start)
        size = np.abs(np.append(start[count:], flattened(dots, dots))).max() or 1.0
        states, path, steps = self._both(both, start, float(t0), times, size)
        require_no_moving_jump(self.name, rate, moving, lambda t: path(t)[:count], steps)
        return np.asarray(states)

    def gradients(
        self,
        rate: Closed,
        asked: Sequence[int],
        backward: Closed,
        y0: Array,
        t0: float,
        times: Array,
        g: Array,
    ) -> list[Any]:
        """Those that are asked for by their places among y0, t0, the times and what is captured."""
        self._require_plain(rate, y0)
        moving, size = [place - 3 for place in asked if place > 2], np.abs(g).max(initial=0) or 1.0
        models = zero_gradient([y0, *(rate.captured[place] for place in moving)])
        are_plain = all(isinstance(model, np.ndarray) for model in models)

        def pulled(t: float, y: Array, weights: Array) -> Array:
            found = backward(t, y, weights)
            return np.concatenate(found, None) if are_plain else flattened(found, models)

        unit = g / size if np.isfinite(size) else np.zeros_like(g)
        total, path, steps = self._adjoint(rate, pulled, y0, float(t0), times, unit)
        require_no_moving_jump(self.name, rate, moving, path, steps)
        dy0, *others = unflattened(size * total + np.zeros_like(flattened(models, models)), models)

        def along(weights: Array, t: float, y: Array) -> Any:
            return np.dot(weights, rate(t, y)) if np.any(weights) and np.isfinite(t) else 0.0

        dt0 = -np.float64(along(dy0, t0, y0)) if 1 in asked else None
        dtimes = [along(x, t, path(t)) for x, t in zip(g, times, strict=True) if 2 in asked]
        found = dict(zip(moving, others, strict=True))
        return [found[i - 3] if i > 2 else (dy0, dt0, np.array(dtimes))[i] for i in asked]


class Stepping(Integrator):
    """Integrates ten times as closely as was asked, since errors pass from y to its derivatives."""

    def __init__(self, name: str, method: Any, rtol: Any, atol: Any, max_step: Any) -> None:
        self.name, self._method = name, getattr(method, "__name__", method)
        rtol, atol = (1.49012e-8 if x is None else x for x in (rtol, atol))
        self._rtol, self._atol = max(np.min(rtol) / 10, 1e-13), np.divide(atol, 10)
        self._max_step = max_step or np.inf
        self._explicit = "DOP853" if self._rtol < 1e-6 else "RK45"
        self._unit_atol = max(self._rtol / 1000, 1e-15)  # for what is of size 1

    def _solved(self, rate: Any, span: Any, start: Array, method: Any, **options: Any) -> Any:
        from scipy.integrate import solve_ivp

        found = solve_ivp(
            rate, span, start, method, rtol=self._rtol, max_step=self._max_step, **options
        )
        require_integrated(f"{self.name}, in its derivative,", found)
        return found

    def _forward(self, rate: Closed, start: Array, t0: float, times: Array, atol: Any) -> Any:
        end = times[np.argmax(np.abs(times - t0))] if len(times) else t0
        if np.any((times - t0) * (end - t0) < 0):
            raise ValueError(f"{self.name}: a time lies before the start")
        method = self._method if self._method in ("Radau", "BDF", "LSODA") else self._explicit
        return self._solved(rate, (t0, end), start, method, atol=atol, dense_output=True)

    def _atols(self, count: int) -> Array:
        """One for each entry of a state, which may hold tangents of the user's."""
        return np.resize(self._atol, count)

    def _both(self, both: Closed, start: Array, t0: float, times: Array, size: float) -> Any:
        own = self._atols(len(start) // 2)
        atol = np.append(own, size * np.clip(own, 1e-300, self._unit_atol))
        found = self._forward(both, start, t0, times, atol)
        return found.sol(times).T if len(times) else np.zeros((0, len(start))), found.sol, found.t

    def _adjoint(
        self, rate: Closed, pulled: Any, y0: Array, t0: float, times: Array, g: Array
    ) -> Any:
        count, times, g = len(y0), times[g.any(1)], g[g.any(1)]
        if not len(times):
            return 0.0, lambda _: y0, []
        found = self._forward(rate, y0, t0, times, self._atols(count))
        path, total = (
            cache(found.sol),
            np.zeros_like(pulled(times[0], found.sol(times[0]), g[0]), float),
        )

        def adjoint_rate(t: float, state: Array) -> Any:
            return -pulled(t, path(t), state[:count])

        def jacobian(t: float, _: Array) -> Any:
            from scipy.sparse import csc_array

            columns: Any = csc_array(np.transpose([adjoint_rate(t, x) for x in np.eye(count)]))
            columns.resize(len(total), len(total))
            return columns if len(total) > 100 else columns.toarray()

        # Methods of one step start again at no cost. Stops at some of y's own steps keep the
        # adjoint from stepping over a short pulse.
        method, options = ("Radau", {"jac": jacobian}) if found.njev else (self._explicit, {})
        stops = np.unique([*times, *found.t[::16]])[:: 1 if found.t[-1] < t0 else -1]
        step = abs(found.t[-1] - found.t[max(len(found.t) - 3, 0)])
        for span in pairwise(stops):
            total[:count] += g[times == span[0]].sum(0)
            first = min(step, abs(span[1] - span[0]), self._max_step)
            part = self._solved(
                adjoint_rate, span, total, method, atol=self._unit_atol, first_step=first, **options
            )
            total, step = part.y[:, -1].copy(), 2 * np.abs(np.diff(part.t[-3:])).max()
            path.cache_clear()
        total[:count] += g[times == t0].sum(0)
        return total, path, found.t


class Quadrature(Integrator):
    """Integrates each entry by `quad`, as it was asked to. The entries share their points."""

    def __init__(self, name: str, epsabs: float, epsrel: float, limit: int, *options: Any) -> None:
        self.name, self._epsabs, self._epsrel, self._limit = name, epsabs, epsrel, limit
        self._options = dict(zip(("points", "weight", "wvar"), options, strict=True))

    def _each(self, rates: Callable[[float], Array], a: float, b: float) -> Any:
        """The first entry is the function's own, and the others are derivatives."""
        from scipy.integrate import quad

        seen: dict[float, Array] = {}

        def entry(t: float, index: int) -> Any:
            if t not in seen:
                seen[t] = rates(t)
            return seen[t][index]

        def integrated(index: int, size: float, limit: int) -> float:
            closely = self._epsabs * size or 1e-300, self._epsrel, limit
            value, error, _, *trouble = quad(entry, a, b, (index,), True, *closely, **self._options)
            is_near = error <= 1e-7 * max(abs(value), size) and "diverg" not in str(trouble)
            if not np.isfinite(value) or (trouble and not is_near):
                raise RuntimeError(
                    f"{self.name} did not converge, so it has no gradient. {' '.join(trouble[:1])}"
                )
            return float(value)

        own, points = integrated(0, 1.0, self._limit), sorted(seen)
        if not seen:
            return 0.0, []
        sizes = np.minimum(np.abs([*seen.values()]).max(0), 1)
        more = (integrated(i, sizes[i], max(self._limit, 200)) for i in range(1, len(sizes)))
        return np.array([own, *more]), points

    def _both(self, both: Closed, start: Array, t0: float, times: Array, size: float) -> Any:
        totals, points = self._each(lambda t: both(t, start), t0, times[0])
        return [start + totals], lambda _: start, points

    def _adjoint(
        self, rate: Closed, pulled: Any, y0: Array, t0: float, times: Array, g: Array
    ) -> Any:
        def rates(t: float) -> Array:
            return np.append(rate(t, y0)[0], pulled(t, y0, g[0])[len(y0) :])

        totals, points = self._each(rates, t0, times[0])
        more = totals[1:] if points else 0 * np.nan_to_num(rates(t0)[1:])
        return np.append(g[0], more), lambda _: y0, points
