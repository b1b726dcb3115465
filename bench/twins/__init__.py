"""Headway's networks in plain PyTorch, to time beside it. tests/cli/test_twins.py shows that they give its losses."""
