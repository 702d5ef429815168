import simstudy.apps.likeness

from .base import Process as Process
from .base import process as process
from .batteries import battery as battery
from .blemishes import with_gaps as with_gaps
from .blemishes import with_outliers as with_outliers
from .bubbles import bubble as bubble
from .changing_variance import VarianceBreak as VarianceBreak
from .changing_variance import VariancePath as VariancePath
from .deterministic import level_break as level_break
from .deterministic import seasonal as seasonal
from .deterministic import trend_break as trend_break
from .deterministic import trend_stationary as trend_stationary
from .fractional import arfima as arfima
from .future import with_future as with_future
from .innovations import GARCH as GARCH
from .innovations import Innovations as Innovations
from .innovations import Normal as Normal
from .innovations import Resampled as Resampled
from .innovations import Skewed as Skewed
from .innovations import StudentT as StudentT
from .innovations import as_innovations as as_innovations
from .linear import ar as ar
from .linear import arima as arima
from .linear import arma as arma
from .linear import explosive_ar as explosive_ar
from .linear import ma as ma
from .linear import near_unit_root as near_unit_root
from .panels import panel as panel
from .real_series import collection as collection
from .regressions import predictive_regression as predictive_regression
from .regressions import regression as regression
from .smoothing import ets as ets
from .vector import cointegrated as cointegrated
from .vector import var as var
from .walks import fixed_series as fixed_series
from .walks import random_walk as random_walk
from .walks import walk_plus_noise as walk_plus_noise
from .walks import white_noise as white_noise

like = simstudy.apps.likeness.like
