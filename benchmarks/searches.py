"""The fastest searches that a user would pick. Each finds five neighbours of prepared scans."""

import os

import faiss
import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from benchmarks.peers import Task

HNSW, EXACT, SPARSE = "Faiss HNSW", "Faiss exact", "sparse_dot_topn"
_CORES = os.cpu_count()


class Searches:
    """Over a survey's fresh readings, powed and normalised. Preparing scans is never timed."""

    def __init__(self, train):
        self._task, self._xy = Task(train.fresh()), train.xy
        table = self.prepared(train)
        self.indexes = {
            HNSW: faiss.IndexHNSWFlat(table.shape[1], 32),
            EXACT: faiss.IndexFlatIP(table.shape[1]),
        }
        for index in self.indexes.values():
            index.add(table)
        self._by_ap = csr_matrix(table).T.tocsr()

    def prepared(self, scans):
        table = ((self._task.scans(scans.fresh()) / -self._task.low) ** np.e).astype(np.float32)
        faiss.normalize_L2(table)
        return table

    def of(self, table, threads=_CORES):
        """By name, a function that searches for these scans."""
        rows = csr_matrix(table)
        dense = {
            name: lambda i=index: i.search(table, 5)[1] for name, index in self.indexes.items()
        }
        return dense | {SPARSE: lambda: sp_matmul_topn(rows, self._by_ap, 5, n_threads=threads)}

    def positions(self, found):
        """The mean of each scan's neighbours."""
        if isinstance(found, np.ndarray):
            return self._xy[found].mean(axis=1)
        return (found != 0) @ self._xy / found.getnnz(axis=1).clip(1)[:, None]
