"""Inline near-infrared analysis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nirstream.calibration.importing import model_from_pls
    from nirstream.calibration.solver.estimators import AdaptiveElasticNet, AdaptiveElasticNetCV
    from nirstream.calibration.solver.path import elastic_net_path
    from nirstream.formats.model_file import load_model, save_model

__version__ = "0.2.0"
__all__ = [
    "AdaptiveElasticNet",
    "AdaptiveElasticNetCV",
    "elastic_net_path",
    "load_model",
    "model_from_pls",
    "save_model",
]

# Imported on first use: the daemon never loads scikit-learn, and `--help` not even NumPy.
_HOMES = {
    "AdaptiveElasticNet": "calibration.solver.estimators",
    "AdaptiveElasticNetCV": "calibration.solver.estimators",
    "elastic_net_path": "calibration.solver.path",
    "load_model": "formats.model_file",
    "model_from_pls": "calibration.importing",
    "save_model": "formats.model_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nirstream' has no attribute {name!r}")
    return getattr(import_module(f"nirstream.{_HOMES[name]}"), name)
