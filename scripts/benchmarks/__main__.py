"""Measure speed and memory. Exits with 1 if a target is missed."""

import argparse
import sys

from benchmarks import (
    atlas,
    behaviour,
    choice_cohort,
    choice_fits,
    dataset,
    diffusion,
    evolution,
    kernel,
    month,
    overhead,
    populations,
    rig,
    session_training,
    simulation,
    sweep,
    training,
    training_race,
    trials,
    waiting,
    yang,
)

MEASUREMENTS = {
    "starter": waiting.starter,
    "default": waiting.default,
    "month": month.cost,
    "speed": simulation.speed,
    "kernel": kernel.against_release,
    "networks": simulation.networks,
    "atlas": atlas.whole,
    "evolution": evolution.costs,
    "cores": simulation.cores,
    "scaling": simulation.scaling,
    "populations": populations.agents,
    "overhead": overhead.share,
    "sweep": sweep.million,
    "memory": simulation.memory,
    "trials": trials.speed,
    "dataset": dataset.million,
    "training": training.accuracy,
    "reversal": session_training.reversal,
    "priors": session_training.priors_and_times,
    "yang": yang.twenty_tasks,
    "pytorch": training_race.speed,
    "behaviour": behaviour.cohort,
    "diffusion": diffusion.against_pyddm,
    "choice_cohort": choice_cohort.forty_animals,
    "choice_fits": choice_fits.speed,
    "rig": rig.latency,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", choices=MEASUREMENTS, help="by default, all")
    met = [MEASUREMENTS[name]() for name in parser.parse_args().names or MEASUREMENTS]
    sys.exit(0 if all(met) else 1)
