"""gensim's whole job, from a log to vectors: item_peer.py LOG OUT [NAME=VALUE ...]"""

import ast
import csv
import sys
from collections import defaultdict
from pathlib import Path

from peers import gensim

if __name__ == "__main__":
    log, out, *pairs = sys.argv[1:]
    sessions = defaultdict(list)
    with Path(log).open(newline="") as file:
        for event in csv.DictReader(file):
            sessions[event["session"]].append(event["item"].replace(" ", "_"))
    lines = Path(out).with_suffix(".txt")
    lines.write_text("".join(" ".join(items) + "\n" for items in sessions.values()))
    settings = {key: ast.literal_eval(value) for key, value in (pair.split("=") for pair in pairs)}
    gensim(str(lines), out, sg=1, min_count=1, **settings)
