"""A tiny course of plain pytest tests, each week with its own data. It is quick to serve and to verify."""

ONE = "def double(n):\n    return 2 * n\n"
TWO = "def triple(n):\n    return 3 * n\n"


def _reference(source):
    head, body = source.splitlines()
    return f"{head}\n    ### BEGIN SOLUTION\n{body}\n    ### END SOLUTION\n"


def _tests(module, function, factor):
    return f"""from {module} import {function}


def test_a_number_from_the_data():
    number = int(open("data/{module}.txt").read())
    assert {function}(number) == {factor} * number
"""


TWO_WEEKS = {
    "course.toml": """id = "weeks"
title = "Two weeks"
timezone = "America/New_York"
late = { percent_per_day = 10 }

[[lessons]]
id = "one"
title = "Doubling"
file = "one.py"
points = 10

[[lessons]]
id = "two"
title = "Tripling"
file = "two.py"
points = 4
questions = [{ id = "why", ask = "Why?", points = 1 }]
""",
    "solutions/one.py": _reference(ONE),
    "solutions/two.py": _reference(TWO),
    "exercises/checks/test_one.py": _tests("one", "double", 2),
    "exercises/checks/test_two.py": _tests("two", "triple", 3),
    "exercises/data/one.txt": "2",
    "exercises/data/two.txt": "7654321",
    "lessons/one.md": "Double a number.\n",
    "lessons/two.md": "Triple a number.\n",
}
