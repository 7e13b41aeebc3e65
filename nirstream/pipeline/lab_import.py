"""From a lab's export to the commands that import it: all of its rows, or none."""

from collections.abc import Iterable

from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.formats.lab.records import LabTable
from nirstream.model.model import Model
from nirstream.monitor.commands import MAX_SAMPLES, AddLab, check_sampling
from nirstream.monitor.lab.analytes import LabAnalyte, analytes_of
from nirstream.monitor.products import Product


def lab_analytes(models: Iterable[tuple[str, Model]], config: LineConfig) -> list[LabAnalyte]:
    """Those of these products' models, with every name that the configuration gives them."""
    products = (Product(model, config.all_products[name].analytes) for name, model in models)
    return analytes_of(products, config).all


def import_commands(table: LabTable, source: str, now: float, by: str, why: str) -> list[AddLab]:
    """Each is short enough to keep no spectrum waiting. Whatever a line would refuse raises now."""
    samples = table.samples()
    for row, sample in zip(table.rows, samples, strict=True):
        try:
            check_sampling(sample.sample_id, sample.time, sample.end, now, sample.precision_s)
        except InputError as error:
            raise InputError(f"{source}, row {row.row}: {error}") from None
    rejected = LabTable(table.rejected, (), table.units).samples()
    samples[:0] = [replace(sample, rejected=True, apart_s=None) for sample in rejected]
    why = why or f"imported {source}"
    return [
        AddLab(tuple(samples[start : start + MAX_SAMPLES]), imported=True, by=by, why=why)
        for start in range(0, len(samples), MAX_SAMPLES)
    ]
