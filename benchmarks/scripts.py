"""What `ogive fit` and `ogive predict` do, as a careful pandas and scikit-learn script.

usage: python scripts.py fit DATA TARGET MODEL, or python scripts.py predict MODEL DATA OUT
"""

import sys

import joblib
import pandas as pd


def fit(data, target, model):
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X = pd.read_csv(data)
    y = X.pop(target)
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    search = LogisticRegressionCV(
        scoring="neg_log_loss",
        l1_ratios=(0,),
        use_legacy_attributes=False,
    )
    joblib.dump(make_pipeline(columns, search).fit(X, y), model)


def predict(model, data, out):
    pipeline = joblib.load(model)
    result = pd.DataFrame(pipeline.predict_proba(pd.read_csv(data)), columns=pipeline.classes_)
    result.assign(prediction=pipeline.classes_[result.to_numpy().argmax(axis=1)]).to_csv(
        out, index=False
    )


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
