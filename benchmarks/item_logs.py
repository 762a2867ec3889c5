"""Public logs, each split into sessions to train on and queries to answer, and item-kNN written plainly."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

Query = tuple[list[str], str]  # a history and the item that followed


@dataclass
class Split:
    name: str
    sessions: list[list[str]]
    queries: list[Query]
    attributes: dict[str, list[str]]
    gensim: str  # its tuned settings

    def write(self, path: Path) -> Path:
        events = [(number, item) for number, session in enumerate(self.sessions) for item in session]
        pd.DataFrame(events, columns=["session", "item"]).to_csv(path, index=False)
        return path


def online_retail(path: Path) -> Split:
    """Invoices until November 2011, and up to three cuts in each from the 15th on.

    The two weeks in between chose the preset.
    """
    lines = pd.read_csv(path, dtype={"InvoiceNo": str, "StockCode": str})
    sales = lines[~lines.InvoiceNo.str.startswith("C") & lines.CustomerID.notna() & (lines.Quantity >= 1)]
    sales = sales.drop_duplicates(["InvoiceNo", "StockCode"])
    early, late = (
        sales[chosen].groupby("InvoiceNo", sort=False).StockCode.agg(list).tolist()
        for chosen in (sales.InvoiceDate < "2011-11-01", sales.InvoiceDate >= "2011-11-15")
    )
    random = np.random.default_rng(0)
    queries = [
        (items[:cut], items[cut])
        for items in late
        for cut in random.choice(np.arange(1, len(items)), min(3, len(items) - 1), replace=False)
    ]
    words = sales.groupby("StockCode").Description.first().str.split().to_dict()
    return Split("Online Retail", early, queries, words, "window=3 epochs=60 ns_exponent=1 vector_size=50")


def sequences(path: Path) -> Split:
    """A line is a user and their items, and the last is the target. Those before it chose the preset."""
    users = [items for line in path.read_text().splitlines() if len(items := line.split()[1:]) > 2]
    described = path.with_name(f"{path.stem}_item2attributes.json")
    attributes = json.loads(described.read_text()) if described.exists() else {}
    queries = [(items[:-1], items[-1]) for items in users]
    tuned = "window=10 epochs=30 ns_exponent=-0.5"
    return Split(path.stem, [history for history, _ in queries], queries, attributes, tuned)


def baselines(split: Split) -> list[float]:
    """Recall@10 of popularity, of kNN on the last item and of kNN on the history, with all neighbors kept."""
    rows: dict[str, int] = {}
    ids = np.array([rows.setdefault(item, len(rows)) for session in split.sessions for item in session])
    owners = np.repeat(np.arange(len(split.sessions)), list(map(len, split.sessions)))
    counts, shape = np.bincount(ids), (len(rows), len(rows))

    def together(window: int) -> scipy.sparse.csr_array:
        total = scipy.sparse.csr_array(shape)
        for distance in range(1, window + 1):
            near = (owners[distance:] == owners[:-distance]) / distance
            total += scipy.sparse.csr_array((near, (ids[:-distance], ids[distance:])), shape)
        return total + total.T

    def recall(similar: scipy.sparse.csr_array, decay: float) -> float:
        hits = 0
        for history, target in split.queries:
            if target in rows and target not in history:
                known = [rows[item] for item in history if item in rows]
                scores = 1e-12 * counts  # popularity breaks ties
                for age, row in enumerate(known[::-1][:30]):
                    cells = slice(*similar.indptr[row : row + 2])
                    scores[similar.indices[cells]] += decay**age * similar.data[cells]
                scores[known] = -1
                hits += np.count_nonzero(scores >= scores[rows[target]]) <= 10
        return 100 * hits / len(split.queries)

    wide = together(10)
    scale = scipy.sparse.diags_array(np.maximum(wide.sum(1), 1e-9) ** -0.5)
    return [
        recall(scipy.sparse.csr_array(shape), 0),
        recall(together(5) @ scipy.sparse.diags_array(counts**-0.5), 0),
        recall(scale @ wide @ scale, 0.6),
    ]
