"""Says whether the GPU was real or simulated."""


def device_line(gpus: set[str | None]) -> str:
    kinds = sorted(f"a real GPU ({gpu})" if gpu else "a simulated GPU" for gpu in gpus or {None})
    return f"GPU checks ran on {' and on '.join(kinds)}."
