"""Background work, as rows that users can see."""
