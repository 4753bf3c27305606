"""An object that is changed in place is one object, whatever holds it."""

import numpy as np
import pytest
from programs import load
from rightness import WEIGHTS, X3, compiled, original, right, right_or_refused

import vjpgen

SHARED = {
    "changed, then appended": """
        total, kept = np.zeros(3), []
        for _ in range(n):
            total += x
            kept.append(total)
    """,
    "filled by index": """
        row, kept = np.zeros(3), []
        for i in range(n):
            row[i] = x[i]
            kept.append(row)
    """,
    "an argument, appended first": """
        kept = [x.copy()]
        for _ in range(n):
            kept += [x]
            x -= 0.1 * np.sin(x)
    """,
    "a number that becomes an array": """
        total, kept = 0.0, []
        for _ in range(n):
            total += np.cos(x)
            kept = kept + [total]
    """,
    "numbers, which are rebound": """
        total, kept = x[0] * 2, []
        for item in x:
            total *= item
            kept.append(total)
    """,
    "a number that a rule gives as an array": """
        from scipy.special import logsumexp
        total, kept = logsumexp(x), []
        for item in x:
            total += item
            kept.append(total)
    """,
    "an array without axes": """
        total, kept = np.where(x[0] > 0, x[0], 0), []
        for item in x:
            total += item
            kept.append(total)
    """,
    "started anew on some trips": """
        total, kept = x * 2, []
        for i in range(n + 2):
            if i == 2:
                total = np.sin(total)
            total *= np.cos(x)
            kept.extend([total, x])
    """,
    "two buffers that take turns": """
        old, new, kept = x * 2, np.zeros(3), []
        while len(kept) < n:
            new[:] = np.sin(old)
            kept.append(new)
            old, new = new, old
    """,
    "in nested loops": """
        kept = []
        for i in range(n):
            total = x * (i + 1.0)
            for _ in range(2):
                total += np.sin(total)
                kept.append(total)
    """,
    "under keys of run time": """
        total, table = x * 2, {}
        for i in range(n):
            total += np.sin(total)
            table[i % 2] = total
        kept = list(table.values())
    """,
    "inside tuples and dicts": """
        total, log = x * 2, {"steps": []}
        for i in range(n):
            total += np.sin(total)
            log["steps"].append((i, {"sum": np.sum(total), "state": [total]}))
        kept = [i * entry["state"][0] + entry["sum"] for i, entry in log["steps"]]
    """,
    "through helpers and a closure": """
        state, kept = x * 2, []
        def step():
            state[0] = np.sin(state[0] * state[1])
            return state
        def record(items, item):
            items.append(item)
        for _ in range(n):
            record(kept, step())
    """,
    "read on each trip": """
        total, kept = x * 2, [x]
        for _ in range(n):
            total += np.sin(kept[-1])
            kept.append(total)
            total *= np.cos(np.mean(kept[-2:], axis=0))
    """,
    "changed through the list": """
        total, kept = x * 2, []
        for _ in range(n):
            kept.append(total)
        kept[0] += x
        kept[1][2] = x[0]
        for item in kept:
            item *= np.cos(x)
        kept.append(total + 1)
    """,
    "changed after its place is taken": """
        total, kept = x * 2, []
        for _ in range(n):
            kept.append(total)
        kept[1] = x * 3
        np.multiply(total, x, out=total)
    """,
    "one of two": """
        a, b = x * 2, x * 3
        chosen = a if n > 2 else b
        chosen += np.sin(x)
        kept = [a, b, chosen]
    """,
    "a product by one, which is another object": """
        a, b = 1.0 * x, x * 3
        chosen = a if n > 2 else x
        chosen += b
        kept = [a, x]
    """,
    "held from the trip before": """
        total, before, kept = x * 2, x * 3, []
        for _ in range(n):
            total += np.sin(before)
            kept.append(before * 1.0)
            before = total
    """,
    "a slice of it is appended": """
        total, kept = x * 2, []
        for item in x:
            total += np.sin(total)
            kept.append((item, total[:2]))
        kept = [item * part for item, part in kept]
    """,
    "rows, of which one is changed again": """
        grid, kept = np.outer(x, x), []
        for i in np.arange(n) % 2:
            grid[i] += np.sin(grid[2])
            kept += [grid[i], grid[i][::-1], grid[i][[0, 0, 1]]]
    """,
    "entries, which are numbers": """
        y, kept = x * 2, []
        for i in range(n):
            y[0] *= x[i]
            kept.append(y[0])
    """,
    "in a list that is made at full length": """
        total, kept = x * 2, [None] * n
        for i in range(n):
            total += np.sin(total)
            kept[i] = total
    """,
    "in a window that moves on": """
        total, kept = x * 2, []
        for _ in range(n):
            total += np.sin(total)
            kept.insert(0, total)
            kept = [x] + kept[:2]
    """,
    "changed while its holders are looped over": """
        total, kept = x * 2, []
        items = [total for _ in range(n)]
        for a, b in zip(items, items[1:]):
            kept.append(a * b)
            total *= x
    """,
    "a list that is stored, then started anew": """
        kept, row = [], []
        for i in range(2 * n):
            row.append(x[i % 3] * i)
            if i % 2:
                kept.append(row)
                row = []
    """,
    "a part of another array": """
        position, kept = np.concatenate([x, x])[:3], []
        for _ in range(n):
            position += np.sin(position)
            kept.append(position)
    """,
}
RIGHT_OR_REFUSED = {
    "a view that is no index is appended": """
        total, kept = x * 2, []
        for _ in range(n):
            total += x
            kept.append(np.flip(total))
    """,
    "a list that may be None is repeated": """
        total = x * 2
        kept = 2 * ([total] if n > 1 else None)
        total += x
    """,
    "a list is changed, then appended": """
        row, kept = [x[0], x[1]], []
        for i in range(n):
            row[0] = x[i]
            kept.append(row)
    """,
    "a list is stored, and only sometimes started anew": """
        kept, row = [], [x[0], x[1]]
        for i in range(n):
            row[0] = x[i]
            kept.append(row)
            if i % 2:
                row = [x[1], x[2]]
    """,
    "a list is stored under another name": """
        kept, row = [], [x[0], x[1]]
        for i in range(n):
            other = row if i < 2 else [x[1], x[2]]
            kept.append(other)
            row[0] = x[i] * 2
    """,
    "a list is stored inside a tuple": """
        log, row = [], [x[0], x[1]]
        for i in range(n):
            row[0] = x[i]
            log = [*log, (i, row)]
        kept = [entry[1] for entry in log]
    """,
    "a new list is stored, and changed on the next trip": """
        kept, row = [], [x[0], x[1]]
        for i in range(n):
            row[0] = x[i] * 2
            row = [x[1], x[i]]
            kept.insert(0, row)
    """,
    "a list is assigned to an item": """
        kept, row = [None] * n, [x[0], x[1]]
        for i in range(n):
            row[0] = x[i]
            kept[i] = row
    """,
    "a dict is changed, then appended": """
        state, log = {"h": x}, []
        for i in range(n):
            state["h"] = np.sin(state["h"])
            log.append(state)
        kept = [entry["h"] for entry in log]
    """,
    "passed along three names": """
        a, b, c, kept = x * 2, x * 3, x * 4, []
        for _ in range(n + 2):
            a += np.sin(c)
            kept.append(c * 1.0)
            c = b
            b = a[::-1]
    """,
    "twice in a list of tuples": """
        total, log = x * 2, []
        for i in range(n):
            log.append([i, total])
        log[0][1] += x
        kept = [entry[1] for entry in log]
    """,
    "a list that is joined to itself": """
        kept = [x * i for i in range(n)]
        kept = kept + kept
        kept[1] += x
    """,
}


def function_of(body, folder):
    text = f"\n    import numpy as np\n    def f(x, n):{body}"
    return load(
        text + "    return np.sum(np.sin(np.array(kept).T * np.arange(1, len(kept) + 1)))", folder
    ).f


@pytest.mark.parametrize("case", SHARED)
def test_every_holder_sees_a_change(case, tmp_path):
    f = function_of(SHARED[case], tmp_path)
    model, x = vjpgen.compile(f), X3 / 4
    value, gradient = original(f, x, 3, step=1e-6)
    right(model.value_and_grad(x, 3), (value, gradient))
    right(model.jvp(X3, x, 3), (value, gradient @ X3))


@pytest.mark.parametrize("case", RIGHT_OR_REFUSED)
def test_other_sharing_is_never_wrong(case, tmp_path):
    f = function_of(RIGHT_OR_REFUSED[case], tmp_path)
    right_or_refused(
        lambda: compiled(f, X3, 3), original(f, X3, 3), r"program.py:\d+.*shares memory"
    )


def test_a_view_of_a_row_is_never_wrong(tmp_path):
    body = """
        grid, kept = np.outer(x, x), []
        for _ in range(n):
            grid[0] += x
            kept.append(np.flip(grid[0]))
    """
    f = function_of(body, tmp_path)
    right_or_refused(lambda: compiled(f, X3, 3), original(f, X3, 3), "shares memory")


def test_no_trip_searches_a_list_that_cannot_hold_what_it_changes():
    def f(x):
        groups, group, seen, y, h = [], [], [], np.zeros(len(x)), x[0]
        for t in range(len(x)):
            seen.append(h)
            y[t] = np.sin(h) + x[t]
            h = y[t]
            group.append(h)
            if t % 2:
                groups.append(group)
                group = []
        return np.sum(np.array(groups)) + np.sum(np.array(seen))

    assert "overlaps" not in vjpgen.compile(f).source_for(X3).partition("def value_and_grad")[2]


def test_a_second_derivative_sees_the_change_too():
    def f(x):
        total, history = np.zeros(3), []
        for _ in range(2):
            total += x
            history.append(total)
        return np.sum(np.stack(history) ** 2)

    right(vjpgen.compile(f).hvp(WEIGHTS[0], X3), 16 * WEIGHTS[0])


def test_the_text_does_not_depend_on_what_was_compiled_before(tmp_path):
    f = function_of(SHARED["started anew on some trips"], tmp_path)
    assert vjpgen.compile(f).source == vjpgen.compile(f).source
