"""The program that tests a model's Python. It is copied into the sandbox, and runs only there.

The code runs in a process that is forked before the tests are read. So it cannot see the tests, end
them early, or change how they compare values. The program needs only the standard library, and
pytest for tests that are written for it or for unittest.
"""
