"""Cameras and points in space, refined together so that they explain what the cameras saw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

import vjpgen

Array = NDArray[Any]
NOISE = 0.5  # in pixels


def rotated(points: Array, turns: Array) -> Array:
    """By Rodrigues' formula. A turn's length is its angle."""
    angle = np.linalg.norm(turns, axis=1)[:, None]
    axis = turns / angle
    along: Array = np.sum(points * axis, axis=1)[:, None] * axis
    across: Array = np.cos(angle) * (points - along) + np.sin(angle) * np.cross(axis, points)
    return along + across


def projected(points: Array, cameras: Array) -> Array:
    """A camera is a turn, a shift, a focal length and two coefficients of distortion."""
    moved = rotated(points, cameras[:, :3]) + cameras[:, 3:6]
    flat = -moved[:, :2] / moved[:, 2:]
    focal, k1, k2 = cameras[:, 6], cameras[:, 7], cameras[:, 8]
    r2 = np.sum(flat**2, axis=1)
    pixels: Array = flat * (focal * (1 + k1 * r2 + k2 * r2**2))[:, None]
    return pixels


def residuals(unknowns: Array, count: int, camera_of: Array, point_of: Array, seen: Array) -> Array:
    cameras = unknowns[: 9 * count].reshape(count, 9)
    points = unknowns[9 * count :].reshape(-1, 3)
    return (projected(points[point_of], cameras[camera_of]) - seen).ravel()


def scene(count: int = 8, points: int = 300) -> tuple[Array, tuple[Any, ...]]:
    """A rough guess, and the other arguments of `residuals`. Four cameras see each point."""
    rng = np.random.default_rng(0)
    spread = [0.3, 0.3, 0.3, 1, 1, 1, 20, 0.01, 0.001]
    cameras = rng.normal([0, 0, 0, 0, 0, -10, 500, 0, 0], spread, (count, 9))
    places = rng.normal(size=(points, 3))
    camera_of = rng.random((points, count)).argsort(axis=1)[:, :4].ravel()
    point_of = np.arange(points).repeat(4)
    seen = rng.normal(projected(places[point_of], cameras[camera_of]), NOISE)
    guesses = rng.normal(cameras, np.multiply(spread, 0.05)), rng.normal(places, 0.1)
    return np.concatenate([x.ravel() for x in guesses]), (count, camera_of, point_of, seen)


def fit() -> Any:
    model, (guess, args) = vjpgen.compile(residuals), scene()
    return least_squares(model, guess, model.sparse_jacobian, x_scale="jac", ftol=1e-4, args=args)


if __name__ == "__main__":
    start, data = scene()
    before, after = residuals(start, *data).std(), fit().fun.std()
    print(f"The error falls from {before:.1f} to {after:.2f} pixels, with noise of {NOISE}")
