from . import dgp as dgp
from . import evaluation as evaluation
from . import measures as measures
from . import methods as methods
from . import numerics as numerics
from . import plots as plots
from . import shipped as shipped
from .analysis.published import Finding as Finding
from .analysis.published import Published as Published
from .analysis.surface import Surface as Surface
from .api.results import Results as Results
from .api.results import from_table as from_table
from .api.results import load as load
from .api.study import Study as Study
from .core.errors import SimstudyError as SimstudyError
from .core.grid import Grid as Grid
from .core.labels import Math as Math
from .core.protocol import Param as Param
from .core.protocol import Sample as Sample
from .core.protocol import Scored as Scored
from .core.protocol import batched as batched
from .files.reading import Collection as Collection
from .files.reading import read_collection as read_collection
from .files.reading import read_series as read_series
from .numerics.compiled.function import compiled as compiled
from .runner.planning.precision import Precision as Precision

__version__: str
