"""Draws docs/fits.png from the examples. It needs matplotlib."""

import importlib

import numpy as np

from examples import inverse_problem, pharmacokinetics, topology_optimisation


def main() -> None:
    plt = importlib.import_module("matplotlib.pyplot")
    figure, (drug, beam, truth, found) = plt.subplots(
        1, 4, figsize=(11, 2.5), width_ratios=[1.4, 2, 1, 1], layout="constrained"
    )
    hours, logs = np.linspace(0, 24, 200), np.log(pharmacokinetics.fit()[0])
    drug.plot(hours, pharmacokinetics.concentrations(logs, hours), label="fit")
    drug.plot(pharmacokinetics.HOURS, pharmacokinetics.samples(), "k.", label="samples")
    drug.set(title="Drug in the blood", xlabel="hours", ylabel="mg/l")
    drug.legend()
    colours = {"cmap": "viridis", "vmin": 1, "vmax": 3.5}
    for axes, title, image, options in (
        (beam, "Half of the stiffest beam", topology_optimisation.optimise()[0], {"cmap": "Greys"}),
        (truth, "True growth rate", inverse_problem.true_growth(64), colours),
        (found, "Recovered", inverse_problem.recover(), colours),
    ):
        axes.imshow(image, origin="lower", interpolation="nearest", **options)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig("docs/fits.png", dpi=80)


if __name__ == "__main__":
    main()
