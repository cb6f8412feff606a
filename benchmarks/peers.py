"""Picks arrayboost's time and each other library's out of a job's results."""

PEERS = ("scikit-learn", "OpenCV", "mlpack", "XGBoost", "LightGBM")


def ours(job):
    """The run on all the cores if the job has one, and otherwise its first."""
    return next((row for row in job["rows"] if row["name"] == "NumPy, 2 jobs"), job["rows"][0])


def fastest(job, peer):
    """That library's quickest way of doing the job, or None if it took no part."""
    rows = [row for row in job["rows"] if row["name"].startswith(peer)]
    return min(rows, key=lambda row: row["seconds"], default=None)


def speed_against(job, peer):
    """How many times as fast as that library arrayboost is, or None."""
    row = fastest(job, peer)
    return row and row["seconds"] / ours(job)["seconds"]
