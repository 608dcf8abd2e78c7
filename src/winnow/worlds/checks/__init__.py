"""The checks that worlds share: of text, of numbers, and of programs."""
