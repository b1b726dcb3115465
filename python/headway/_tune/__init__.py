"""The search behind `headway tune`."""
