import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from simstudy.core.seeding import seeded_clone

FOREST = RandomForestRegressor(3)
PIPELINE = Pipeline([("model", Ridge())])


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(PIPELINE, {"model": [FOREST]}, cv=2),
        GridSearchCV(PIPELINE, [{"model": (FOREST,), "model__random_state": [None]}], cv=2),
        RandomizedSearchCV(PIPELINE, {"model": [FOREST]}, n_iter=1, cv=KFold(2, shuffle=True)),
        Pipeline([("search", GridSearchCV(PIPELINE, {"model": [FOREST]}, cv=2))]),
    ],
)
def test_a_forest_among_the_choices_of_a_search_repeats(search):
    X = np.random.default_rng(0).normal(size=(30, 3))
    first, second = (seeded_clone(search).fit(X, X.sum(axis=1)).predict(X) for _ in range(2))
    assert first.tolist() == second.tolist()
    assert FOREST.random_state is None
