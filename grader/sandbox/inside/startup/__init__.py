"""This folder is on the path of every Python that confined code starts, so it can import nothing of the grader's."""
