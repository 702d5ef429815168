"""What has changed in a study since its results were stored. No replicate is computed."""

from simstudy.api.definition import Definition
from simstudy.api.plans import plan_for
from simstudy.core.grid import cell_identity
from simstudy.runner.planning.changes import changes
from simstudy.runner.scheduling.stock import Stock
from simstudy.store.stored import StoredRun


def edits_since(study: Definition, stored: StoredRun) -> list[str]:
    """A sentence on each change of code, data or grid."""
    manifest, design = stored.manifest, study.design
    plan = plan_for(study, design, manifest)
    new = [name for name in design.methods if f"method {name}" not in manifest.ingredients]
    found = list(changes(plan, manifest, [*manifest.methods, *new]))
    found += [
        f"The study has no method {n} now." for n in manifest.methods if n not in design.methods
    ]
    if {*map(cell_identity, design.cells)} != {*map(cell_identity, manifest.cells)}:
        found.append("The grid changed.")
    for method, reader in stored.readers.items():
        stock = Stock(reader.store, design.home)
        edited = [
            label for part in reader.parts for label in stock.edited(reader.store.footers[part])
        ]
        if edited:
            found.append(stock.sentence(method, list(dict.fromkeys(edited))))
    return found
