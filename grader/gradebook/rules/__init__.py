"""The pure function from a student's attempts, the decisions and the policy to a mark. Start at `marks.mark_of`.

Nothing here reads the database or the clock.
"""
