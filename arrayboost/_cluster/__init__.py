"""One model over the partitions of a Dask collection."""
