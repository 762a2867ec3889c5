"""From a log of clicks to recommendations, scored on its last day: python examples/click_sessions.py"""

import numpy as np

import tfwv

# One click a row; a DataFrame or the path of a file would do as well. Visitors drift among nearby products.
random = np.random.default_rng(0)
walks = (random.integers(500, size=(5_000, 1)) + random.choice([-2, -1, 1, 2], (5_000, 8)).cumsum(1)) % 500
seconds = random.integers(7 * 86_400, size=(5_000, 1)) + 60 * np.arange(8)
clicks = {
    "visitor": np.arange(5_000).repeat(8),
    "product": walks.ravel(),
    "time": (np.datetime64("2024-03-01T00:00:00") + seconds).ravel(),
}
layout = {"column": "product", "group_by": "visitor", "order_by": "time", "split_at": "2024-03-07"}

products = tfwv.train(clicks, preset="items", verbose=False, **layout)
scores = products.evaluate_sessions(clicks, **layout)
print(f"Recall@10 of the next click: {scores.vectors.recall:.0%}\n{scores}")
print("After 41 and 42:", [product for product, _ in products.recommend([[41, 42]], top=3)[0]])
