"""Snakemake computes; DVC stores."""
