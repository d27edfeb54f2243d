"""Active learning: which photo to label next, and which approved labels to check again."""
