"""Numbers about graphs and embeddings. Nothing here draws."""

from minignn.analysis.by_layer import MEASURES, Trace, singular_values, trace
from minignn.analysis.classes import accuracy_by_degree, homophily, principal_plane, silhouette
from minignn.analysis.convergence import (
    lazy_walk,
    node_errors,
    oono_suzuki_bound,
    paper_bound,
    sharp_bound,
    stationary,
    subspace_distance,
)
from minignn.analysis.expressiveness import in_powers_of_p, polynomial_gcnii
from minignn.analysis.filters import (
    apply_filter,
    appnp_filter,
    gcn_filter,
    gcnii_filter,
    lazy_filter,
    mixed_order_filter,
    ppnp_filter,
)
from minignn.analysis.measures import (
    dirichlet_energy,
    effective_rank,
    numerical_rank,
    rayleigh_quotient,
)
from minignn.analysis.pairwise import Estimate, mad, madgap, qms, qms_per_node
from minignn.analysis.prediction import expected_accuracy, signal_and_noise
from minignn.analysis.reach import influence, influence_bound, responses
from minignn.analysis.resistance import effective_resistance, rewire
from minignn.analysis.spectral import (
    components,
    eigenpairs,
    fourier,
    inverse_fourier,
    laplacian,
    largest_component,
    smoothing_rate,
    spectral_gap,
    spectrum,
)

__all__ = [
    "Estimate",
    "MEASURES",
    "Trace",
    "accuracy_by_degree",
    "apply_filter",
    "appnp_filter",
    "components",
    "dirichlet_energy",
    "effective_rank",
    "effective_resistance",
    "eigenpairs",
    "expected_accuracy",
    "fourier",
    "gcn_filter",
    "gcnii_filter",
    "homophily",
    "in_powers_of_p",
    "influence",
    "influence_bound",
    "inverse_fourier",
    "laplacian",
    "largest_component",
    "lazy_filter",
    "lazy_walk",
    "mad",
    "madgap",
    "mixed_order_filter",
    "node_errors",
    "numerical_rank",
    "oono_suzuki_bound",
    "paper_bound",
    "polynomial_gcnii",
    "ppnp_filter",
    "principal_plane",
    "qms",
    "qms_per_node",
    "rayleigh_quotient",
    "responses",
    "rewire",
    "sharp_bound",
    "signal_and_noise",
    "silhouette",
    "singular_values",
    "smoothing_rate",
    "spectral_gap",
    "spectrum",
    "stationary",
    "subspace_distance",
    "trace",
]
