"""AdaBoost.R2 beside least squares, on a target that is 0 in nearly every row."""

import arrayboost as ab

from .data import usual_split


def measure(folder):
    if not folder:
        return []
    adult, column = usual_split(folder, "adult", encoded=False), "capital_loss"
    trees = ab.DecisionTreeRegressor(max_depth=3)
    models = {
        "AdaBoost.R2": ab.AdaBoostRegressor(),
        "The same at rate 0.1": ab.AdaBoostRegressor(learning_rate=0.1),
        "Least squares, with the same trees": ab.AdaBoostRegressor(
            trees, algorithm="least_squares"
        ),
    }
    X, X_test = (x.drop(columns=column) for x in (adult.X, adult.X_test))
    rows = []
    for name, model in models.items():
        score = model.fit(X, adult.X[column]).score(X_test, adult.X_test[column])
        mean = f"{model.predict(X_test).mean() / adult.X_test[column].mean():.0%}"
        rows.append({"Model": name, "Test R²": score, "Predicted mean, of the true one": mean})
    return rows
