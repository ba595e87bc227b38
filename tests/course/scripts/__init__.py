"""A script for each live step. `soft_margin__price` is that of "soft-margin#price"."""

from tests.course.scripts import (
    decisions,
    finite,
    games,
    generalisation,
    hybrids,
    kernels,
    lifting,
    linear,
    networks,
    random_network,
    regression,
    talk,
    wide,
)

SCRIPTS = {
    name.replace("__", "#").replace("_", "-"): script
    for module in (
        *(linear, lifting, kernels, networks, hybrids, games, regression, decisions, talk),
        random_network,
        wide,
        generalisation,
        finite,
    )
    for name, script in vars(module).items()
    if "__" in name.strip("_")
}
