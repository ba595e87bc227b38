"""A small table of patients, with text columns, blanks and an id, and pipelines for it."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def patients(count=60):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "name": [f"patient {n}" for n in range(count)],
            "age": random.integers(30, 80, count),
            "pressure": random.normal(130, 15, count),
            "pain": random.choice(["typical", "atypical", "none"], count),
            "slope": random.choice([1, 3, 7], count),
            "smokes": random.random(count) < 0.4,
        }
    )
    risk = (frame.age - 55) / 12 + (frame.pain == "typical") + random.normal(0, 0.5, count)
    frame.loc[[3, 11], "pressure"], frame.loc[[5, 11, 50], "pain"] = np.nan, None
    return frame, pd.Series(np.where(risk > 0.3, "ill", "well"), name="verdict"), risk


def pipeline(last):
    numbers = make_pipeline(SimpleImputer(strategy="constant", fill_value=90), StandardScaler())
    columns = make_column_transformer(
        (numbers, ["age", "pressure"]), (OneHotEncoder(), ["pain", "slope", "smokes"])
    )
    return make_pipeline(columns, last)
