"""What pictures of a site share. Matplotlib is imported when one is drawn."""
