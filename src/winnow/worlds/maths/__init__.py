"""MATH-500, judged by math-verify."""
