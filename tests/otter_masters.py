"""Builds otter master notebooks, and students' notebooks in the form that `otter assign` hands out."""

import json


def cell(kind, source, **metadata):
    unrun = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": source, **unrun}


def code(source, **metadata):
    return cell("code", source, **metadata)


def text(source, **metadata):
    return cell("markdown", source, **metadata)


def raw(source):
    return cell("raw", source)


def case(source, shows=None, **settings):
    if settings:
        lines = "\n".join(f"{key}: {json.dumps(value)}" for key, value in settings.items())
        source = f'""" # BEGIN TEST CONFIG\n{lines}\n""" # END TEST CONFIG\n{source}'
    outputs = [{"output_type": "execute_result", "data": {"text/plain": shows}}] if shows else []
    return code(source) | {"outputs": outputs}


def block(name, *cells):
    return [raw(f"# BEGIN {name}"), *cells, raw(f"# END {name}")] if cells else []


def question(name, ask, solution=(), tests=(), prompt=(), **settings):
    lines = "".join(f"\n{key}: {json.dumps(value)}" for key, value in settings.items())
    inside = [*block("PROMPT", *prompt), *block("SOLUTION", *solution), *block("TESTS", *tests)]
    return [raw(f"# BEGIN QUESTION\nname: {name}{lines}"), text(ask), *inside, raw("# END QUESTION")]


def check(name):
    return code(f'grader.check("{name}")')


def notebook(cells):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
