"""How each stage of the assignment, "Build your own GCNII", is marked.

A stage's CHECKS has a check for each name that the student defines. A check takes all of the
student's definitions, and returns a mark.
"""
