"""The gradebook's tables.

Most rows are facts, which are added and never changed. The rest are worked out from those, and their docstrings say
by which module. A field called `klass` is the row's class, since `class` is a keyword.
"""

from grader.gradebook.models.classes import Assignment, Blob, Class, CourseFile, CourseVersion, Proposal, Setting
from grader.gradebook.models.decisions import (
    Adjustment,
    AdjustmentTarget,
    AnswerMark,
    LineComment,
    MistakeRuling,
    RegradeRequest,
    Release,
    RubricItem,
)
from grader.gradebook.models.grades import Change, Grade, GradeAnswer, ProposedChange, SimilarityReport
from grader.gradebook.models.people import Account, Enrolment, Import, Person
from grader.gradebook.models.work import Attempt, AttemptFile, Evaluation, Finding, Result, Submission, WrittenAnswer

__all__ = [
    "Account",
    "Adjustment",
    "AdjustmentTarget",
    "AnswerMark",
    "Assignment",
    "Attempt",
    "AttemptFile",
    "Blob",
    "Change",
    "Class",
    "CourseFile",
    "CourseVersion",
    "Enrolment",
    "Evaluation",
    "Finding",
    "Grade",
    "GradeAnswer",
    "Import",
    "LineComment",
    "MistakeRuling",
    "Person",
    "Proposal",
    "ProposedChange",
    "RegradeRequest",
    "Release",
    "Result",
    "RubricItem",
    "Setting",
    "SimilarityReport",
    "Submission",
    "WrittenAnswer",
]
