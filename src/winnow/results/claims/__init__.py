"""The papers' claims, each with the test that decides it. `make claims` applies them."""
