"""`VTRSClassifier` with its defaults on bundled tables: `python -m benchmarks.classifier`."""

from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

from benchmarks.markdown import table
from vtrs_fast.sklearn import VTRSClassifier

SCORERS = {
    "right": "accuracy",
    "matched": lambda model, X, _: model.matched(X).mean(),
    "auc": "roc_auc_ovr",
}


def row(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=6, random_state=2)
    found = cross_validate(VTRSClassifier(), X, y, cv=folds, scoring=SCORERS)
    right, matched, auc = (found[f"test_{each}"].mean() for each in SCORERS)
    return name.replace("_", " "), f"{right:.1%}", f"{matched:.0%}", f"{auc:.3f}"


if __name__ == "__main__":
    rows = [row(name) for name in ("iris", "wine", "breast_cancer")]
    print(table(("Table", "Right", "Answered by a rule", "ROC AUC"), rows))
