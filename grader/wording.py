"""Small pieces of English that messages share."""


def counted(count: int, noun: str) -> str:
    """Write a number with its noun, such as "1 student" or "2 students"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
